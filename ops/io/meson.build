# libvips brings all the others but giflib.
image_libraries = {
  'vips': '>=8.13',
  'OpenEXR': '>=3',
  'libtiff-4': '>=4.5',
  'libjpeg': '>=2',
  'libgif': '>=5.2',
  'libwebpmux': '>=1',
  'zlib': '>=1.2.9',
}
image_deps = []
have_images = true
foreach name, version : image_libraries
  image_deps += dependency(name, version: version, required: get_option('images'), include_type: 'system')
  have_images = have_images and image_deps[-1].found()
endforeach

io_sources = files('dump.cpp', 'file.cpp', 'glsl_names.cpp', 'image.cpp', 'input_file.cpp', 'npy.cpp', 'recording.cpp')
json_dep = dependency('nlohmann_json', include_type: 'system')
io_dependencies = [tessera_dep, fmt_dep, xxhash_dep, json_dep]
if have_images
  io_sources += files(
    'codecs/exr.cpp',
    'codecs/formats.cpp',
    'codecs/gif.cpp',
    'codecs/heif.cpp',
    'codecs/jpeg.cpp',
    'codecs/metadata.cpp',
    'codecs/png.cpp',
    'codecs/png_frames.cpp',
    'codecs/raster.cpp',
    'codecs/tags.cpp',
    'codecs/tiff.cpp',
    'codecs/tiff_file.cpp',
    'codecs/vips.cpp',
    'codecs/webp.cpp',
  )
  io_dependencies += image_deps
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
