project(
  'tessera',
  'c',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'warning_level=2', 'optimization=2', 'debug=false', 'default_library=both'],
)

fs = import('fs')
cpp = meson.get_compiler('cpp')

# Options are structs with designated initialisers, where leaving a field out is the point.
add_project_arguments('-Wno-missing-field-initializers', '-Wshadow', language: 'cpp')

fmt_dep = dependency('fmt')
xxhash_dep = dependency('libxxhash')
threads_dep = dependency('threads')

# Private headers are included by their path from here; public ones as <tessera/...>.
private_includes = include_directories('.')
public_includes = include_directories('tex_util/include', 'engine/include', 'ops/include')

core_sources = []
core_dependencies = [fmt_dep, xxhash_dep, threads_dep]
subdir('tex_util')
subdir('glsl')
subdir('engine')
subdir('ops')

tessera_lib = library(
  'tessera',
  core_sources,
  include_directories: [private_includes, public_includes],
  dependencies: core_dependencies,
  gnu_symbol_visibility: 'inlineshidden',
  version: meson.project_version(),
  install: true,
)
tessera_dep = declare_dependency(link_with: tessera_lib, include_directories: public_includes)
meson.override_dependency('tessera', tessera_dep)

subdir('ops/io')
subdir('ops/onnx')

if get_option('tools')
  subdir('tools')
endif
if get_option('tests')
  subdir('tests')
endif
