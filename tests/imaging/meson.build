test_programs += {
  'name': 'imaging',
  'sources': files(
    'alpha_test.cpp',
    'checks.cpp',
    'draw_test.cpp',
    'image_test.cpp',
    'kernel_loop_test.cpp',
    'kernel_test.cpp',
    'kernel_vector_test.cpp',
    'resample_test.cpp',
  ),
  'dependencies': [host_dep, reference_dep],
  'cpp_args': '-DTESSERA_SOURCE_DIR="@0@"'.format(meson.project_source_root()),
  'profiles': driver_profiles + ['tiled'],
  'validate_shaders': true,
}

if have_tools and have_images
  test(
    'example-gray-scott',
    gray_scott_example,
    args: [files('../../tools/examples/gray_scott.glsl'), meson.current_build_dir() / 'gray_scott.png'],
    suite: 'imaging',
  )
endif
