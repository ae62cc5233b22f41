have_c = have_onnx and not get_option('c').disabled()
get_option('c').require(have_onnx, error_message: 'The C API needs the model library.')

calls_lib = static_library(
  'calls',
  'calls.cpp',
  include_directories: [private_includes, public_includes],
  dependencies: fmt_dep,
  gnu_symbol_visibility: 'inlineshidden',
)

if have_c
  subdir('c')
endif
if get_option('python').enabled()
  subdir('python')
endif
if get_option('web').require(
  have_onnx and is_web,
  error_message: 'The browser module needs Emscripten and the model library.',
).allowed()
  subdir('web')
endif
