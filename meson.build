project(
  'tessera',
  'c',
  'cpp',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: [
    'cpp_std=c++20',
    'warning_level=2',
    'optimization=2',
    'debug=false',
    'default_library=both',
    'pkgconfig.relocatable=true',
  ],
)

fs = import('fs')
cpp = meson.get_compiler('cpp')
# There only the core and the model library are built.
is_windows = host_machine.system() == 'windows'
# And there only the browser module.
is_web = host_machine.system() == 'emscripten'

# Options are structs with designated initialisers, where leaving a field out is the point.
add_project_arguments('-Wno-missing-field-initializers', '-Wshadow', language: 'cpp')

fmt_dep = dependency('fmt')
xxhash_dep = dependency('libxxhash')
threads_dep = dependency('threads')

# Private headers are included by their path from here; public ones as <tessera/...>.
private_includes = include_directories('.')
public_includes = include_directories('tex_util/include', 'engine/include', 'ops/include')

# The shared and the static library are made from the same objects.
installed_library = {
  'gnu_symbol_visibility': 'inlineshidden',
  'link_args': '-Wl,--version-script=' + meson.current_source_dir() / 'tools/packaging/exports.map',
  'link_depends': files('tools/packaging/exports.map'),
  'version': meson.project_version(),
  # Raised in each release in which a public struct grows.
  'soversion': 1,
  'install': true,
}

core_sources = []
core_dependencies = [fmt_dep, xxhash_dep, threads_dep]
subdir('tex_util')
subdir('glsl')
subdir('engine')
subdir('ops')

tessera_lib = library(
  'tessera',
  core_sources,
  glad_source,
  include_directories: [private_includes, public_includes],
  dependencies: core_dependencies,
  kwargs: installed_library,
)
tessera_dep = declare_dependency(link_with: tessera_lib, include_directories: public_includes)
meson.override_dependency('tessera', tessera_dep)

if not is_windows and not is_web
  subdir('ops/io')
endif
subdir('ops/model')
subdir('tools/bindings')
if is_web
  subdir_done()
endif
subdir('tools/packaging')

# A project that embeds Tessera wants the libraries alone.
if meson.is_subproject()
  subdir_done()
endif
have_tools = get_option('tools') and not is_windows
if have_tools
  subdir('tools')
endif
if get_option('tests')
  subdir('tests')
endif
