io_test_sources = files('file_test.cpp', 'npy_test.cpp')
io_test_dependencies = [tessera_io_dep, threads_dep]
if have_images
  io_test_sources += files('damage_test.cpp', 'exr_test.cpp', 'frames_test.cpp', 'image_test.cpp', 'tiff_test.cpp')
  io_test_dependencies += image_deps
endif

test_programs += {'name': 'io', 'sources': io_test_sources, 'dependencies': io_test_dependencies}
