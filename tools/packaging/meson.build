pkgconfig = import('pkgconfig')

header_folders = ['tex_util', 'engine', 'ops']
pkgconfig.generate(tessera_lib, description: 'Tensors in OpenGL textures')
if not is_windows
  header_folders += 'ops/io'
  pkgconfig.generate(tessera_io_lib, description: 'Images and arrays for Tessera', requires: 'tessera')
endif
if have_onnx
  header_folders += 'ops/model'
  pkgconfig.generate(tessera_onnx_lib, description: 'ONNX and TFLite models on Tessera', requires: 'tessera')
endif
if have_c
  header_folders += 'tools/bindings/c'
  pkgconfig.generate(tessera_c_lib, description: 'Tessera from C')
endif

foreach folder : header_folders
  install_subdir('../..' / folder / 'include/tessera', install_dir: get_option('includedir'), install_tag: 'devel')
endforeach

# The CMake package knows the libraries by their names on Linux.
if is_windows
  subdir_done()
endif
cmake_dir = get_option('libdir') / 'cmake/tessera'
configure_file(
  input: 'tessera-config.cmake.in',
  output: 'tessera-config.cmake',
  configuration: {
    'INCLUDE_DIR': get_option('prefix') / get_option('includedir'),
    'LIB_DIR': get_option('prefix') / get_option('libdir'),
    'IO_MODULES': have_images ? ' '.join(image_libraries.keys()) : '',
  },
  format: 'cmake@',
  install_dir: cmake_dir,
  install_tag: 'devel',
)
configure_file(
  input: 'tessera-config-version.cmake.in',
  output: 'tessera-config-version.cmake',
  configuration: {'VERSION': meson.project_version()},
  format: 'cmake@',
  install_dir: cmake_dir,
  install_tag: 'devel',
)
