have_onnx = cpp.has_header('protozero/pbf_reader.hpp', required: get_option('onnx'))
if not have_onnx
  tessera_onnx_dep = dependency('', required: false)
  subdir_done()
endif

model_sources = files(
  'builder.cpp',
  'counts.cpp',
  'elements.cpp',
  'evaluation.cpp',
  'expansion.cpp',
  'files.cpp',
  'indices.cpp',
  'inputs.cpp',
  'link.cpp',
  'load.cpp',
  'narrow_types.cpp',
  'network.cpp',
  'operator.cpp',
  'receptive_field.cpp',
  'simplify.cpp',
  'onnx/functions.cpp',
  'onnx/messages.cpp',
  'onnx/reader.cpp',
  'onnx/weights.cpp',
  'operators/attention.cpp',
  'operators/control.cpp',
  'operators/elementwise.cpp',
  'operators/fused.cpp',
  'operators/movement.cpp',
  'operators/normalization.cpp',
  'operators/quantization.cpp',
  'operators/random.cpp',
  'operators/recurrent.cpp',
  'operators/reduction.cpp',
  'operators/resampling.cpp',
  'operators/selection.cpp',
  'operators/sequence.cpp',
  'operators/signal.cpp',
  'operators/window.cpp',
)
model_dependencies = [tessera_dep, fmt_dep]
subdir('tflite')

onnx_includes = include_directories('include')
tessera_onnx_lib = library(
  'tessera-onnx',
  model_sources,
  include_directories: [private_includes, onnx_includes],
  dependencies: model_dependencies,
  kwargs: installed_library,
)
tessera_onnx_dep = declare_dependency(
  link_with: tessera_onnx_lib,
  include_directories: onnx_includes,
  dependencies: tessera_dep,
)
meson.override_dependency('tessera-onnx', tessera_onnx_dep)
