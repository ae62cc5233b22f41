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

# Once GLFW has unloaded Mesa, LeakSanitizer would take what Mesa keeps in its globals for leaks.
kept_loaded = 'libGLX_mesa.so.0 libEGL_mesa.so.0 /usr/$LIB/dri/swrast_dri.so'

# The window's tests also need Xvfb and xdotool, and fail without them.
test_programs += {
  'name': 'viewer',
  'sources': files('logic_test.cpp') + (have_images ? files('desktop.cpp', 'window_test.cpp') : []),
  'dependencies': [viewer_logic_dep, dependency('egl'), dependency('x11')],
  'cpp_args': [dump_v1, '-DTESSERA_VIEW="@0@"'.format(tessera_view.full_path())],
  'env': get_option('b_sanitize').contains('address') ? {'LD_PRELOAD': kept_loaded} : {},
  'depends': [tessera_view],
}
