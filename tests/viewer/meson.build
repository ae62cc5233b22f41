dump_v1 = '-DTESSERA_DUMP_V1="@0@"'.format(meson.current_source_dir() / 'dump-v1')
test_programs += {
  'name': 'dump',
  'sources': files('dump_test.cpp'),
  'dependencies': [tessera_io_dep],
  'cpp_args': [dump_v1],
}

if not is_variable('tessera_view')
  subdir_done()
endif

# The window's tests also need Xvfb and xdotool, and fail without them.
test_programs += {
  'name': 'viewer',
  'sources': files('logic_test.cpp') + (have_images ? files('desktop.cpp', 'window_test.cpp') : []),
  'dependencies': [viewer_logic_dep, dependency('egl'), dependency('x11')],
  'cpp_args': [dump_v1, '-DTESSERA_VIEW="@0@"'.format(tessera_view.full_path())],
  'env': glfw_env,
  'depends': [tessera_view],
}
