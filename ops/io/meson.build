vips_dep = dependency('vips', version: '>=8.13', required: get_option('images'), include_type: 'system')
openexr_dep = dependency('OpenEXR', version: '>=3', required: get_option('images'), include_type: 'system')
have_images = vips_dep.found() and openexr_dep.found()

io_sources = files('dump.cpp', 'file.cpp', 'image.cpp', 'input_file.cpp', 'npy.cpp', 'recording.cpp')
io_dependencies = [tessera_dep, fmt_dep, xxhash_dep, dependency('nlohmann_json', include_type: 'system')]
if have_images
  io_sources += files('codecs_exr.cpp', 'codecs_vips.cpp')
  io_dependencies += [vips_dep, openexr_dep]
else
  io_sources += files('codecs_absent.cpp')
endif

io_includes = include_directories('include')
tessera_io_lib = library(
  'tessera-io',
  io_sources,
  include_directories: [private_includes, io_includes],
  dependencies: io_dependencies,
  kwargs: installed_library,
)
tessera_io_dep = declare_dependency(link_with: tessera_io_lib, include_directories: io_includes, dependencies: tessera_dep)
meson.override_dependency('tessera-io', tessera_io_dep)
