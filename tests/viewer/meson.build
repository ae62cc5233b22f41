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
viewer_test_sources = files('logic_test.cpp')
viewer_test_dependencies = [viewer_logic_dep, dependency('egl'), dependency('x11')]
if have_images
  # Lint reads the first source after all the others, and Xlib's macros take names such as None and Status.
  viewer_test_sources = files('desktop.cpp', 'picture_test.cpp', 'window_test.cpp') + viewer_test_sources
endif
if have_images and have_video
  viewer_test_sources += files('video_file_test.cpp')
endif
if have_images and have_onnx
  viewer_test_sources += files('control_test.cpp')
  viewer_test_dependencies += [onnx_messages_dep, cpp.find_library('onnx')]
endif
test_programs += {
  'name': 'viewer',
  'sources': viewer_test_sources,
  'dependencies': viewer_test_dependencies,
  'cpp_args': [
    dump_v1,
    '-DTESSERA_VIEW="@0@"'.format(tessera_view.full_path()),
    '-DTESSERA_PROGRAM_FOLDER="@0@"'.format(fs.parent(tessera_cli.full_path())),
  ],
  'env': glfw_env,
  'depends': [tessera_view, tessera_cli],
}
