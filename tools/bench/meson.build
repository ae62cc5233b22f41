bench_dependencies = [
  tessera_dep,
  tessera_onnx_dep,
  fmt_dep,
  json_dep,
  dependency('dl'),
]
# EGL and GL are loaded at run time, so only their headers are needed.
bench_headers = [
  dependency('egl').partial_dependency(compile_args: true),
  dependency('glesv2').partial_dependency(compile_args: true),
]

bench_lib = static_library(
  'bench',
  [
    'bench.cpp',
    'host.cpp',
    'host_cases.cpp',
    'measure.cpp',
    'op_cases.cpp',
    'pipeline_cases.cpp',
    'planned.cpp',
    have_onnx ? 'model_cases.cpp' : 'no_model_cases.cpp',
  ],
  dependencies: bench_dependencies + bench_headers,
)
tessera_bench_dep = declare_dependency(
  link_with: bench_lib,
  include_directories: '.',
  dependencies: bench_dependencies,
)

executable('bench-planning', 'planning.cpp', dependencies: [tessera_dep, fmt_dep])
