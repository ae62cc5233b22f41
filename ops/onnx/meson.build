protobuf_dep = dependency('protobuf', required: get_option('onnx'), include_type: 'system')
onnx_proto_dep = cpp.find_library('onnx_proto', has_headers: 'onnx/onnx-ml.pb.h', required: get_option('onnx'))
have_onnx = protobuf_dep.found() and onnx_proto_dep.found()
if not have_onnx
  tessera_onnx_dep = dependency('', required: false)
  subdir_done()
endif

# ONNX's message classes, with the settings that its packages are built with.
onnx_messages_dep = declare_dependency(
  compile_args: ['-DONNX_ML=1', '-DONNX_NAMESPACE=onnx'],
  dependencies: [protobuf_dep, onnx_proto_dep],
)

onnx_includes = include_directories('include')
tessera_onnx_lib = library(
  'tessera-onnx',
  files(
    'elements.cpp',
    'elementwise_operators.cpp',
    'evaluation.cpp',
    'files.cpp',
    'functions.cpp',
    'indices.cpp',
    'link.cpp',
    'narrow_types.cpp',
    'model.cpp',
    'movement_operators.cpp',
    'network.cpp',
    'normalization_operators.cpp',
    'operator.cpp',
    'reader.cpp',
    'receptive_field.cpp',
    'reduction_operators.cpp',
    'resampling_operators.cpp',
    'simplify.cpp',
    'weights.cpp',
    'window_operators.cpp',
  ),
  include_directories: [private_includes, onnx_includes],
  dependencies: [tessera_dep, fmt_dep, onnx_messages_dep],
  kwargs: installed_library,
)
tessera_onnx_dep = declare_dependency(
  link_with: tessera_onnx_lib,
  include_directories: onnx_includes,
  dependencies: tessera_dep,
)
meson.override_dependency('tessera-onnx', tessera_onnx_dep)
