test_programs += {
  'name': 'limits',
  'sources': files('limits_test.cpp'),
  'dependencies': [tessera_io_dep, tessera_onnx_dep],
  'cpp_args': [
    '-DTESSERA_TEST_IMAGES=@0@'.format(have_images.to_int()),
    '-DTESSERA_TEST_ONNX=@0@'.format(have_onnx.to_int()),
  ],
}
