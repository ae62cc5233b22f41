test_programs += {
  'name': 'imaging',
  'sources': files(
    '../embedding/host.cpp',
    'alpha_test.cpp',
    'checks.cpp',
    'draw_test.cpp',
    'image_test.cpp',
    'kernel_loop_test.cpp',
    'kernel_test.cpp',
    'resample_test.cpp',
  ),
  'dependencies': [reference_dep, host_gl_dep, dependency('egl'), dependency('x11')],
  'cpp_args': '-DTESSERA_SOURCE_DIR="@0@"'.format(meson.project_source_root()),
  'profiles': driver_profiles,
  'validate_shaders': true,
}

if get_option('tools') and have_images
  test(
    'example-gray-scott',
    gray_scott_example,
    args: [files('../../tools/examples/gray_scott.glsl'), meson.current_build_dir() / 'gray_scott.png'],
    suite: 'imaging',
  )
endif
