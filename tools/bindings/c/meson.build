c_includes = include_directories('include')
tessera_c_lib = library(
  'tessera-c',
  files('engine.cpp', 'graph.cpp', 'handles.cpp', 'plan.cpp'),
  include_directories: [private_includes, c_includes],
  dependencies: [tessera_onnx_dep, fmt_dep],
  cpp_args: '-DTESSERA_C_BUILD',
  link_whole: calls_lib,
  kwargs: installed_library,
)
tessera_c_dep = declare_dependency(link_with: tessera_c_lib, include_directories: c_includes)
meson.override_dependency('tessera-c', tessera_c_dep)
