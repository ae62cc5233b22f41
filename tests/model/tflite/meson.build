if not have_tflite
  subdir_done()
endif

test_programs += {
  'name': 'tflite',
  'sources': files('cases.cpp', 'loading_test.cpp', 'operator_test.cpp'),
  'cpp_args': [
    '-DTFLITE_CASES="@0@"'.format(meson.current_source_dir() / 'cases.bin'),
    '-DFLATBUFFERS_LOCALE_INDEPENDENT=0',
  ],
  'dependencies': onnx_test_dependencies,
  'profiles': ['es32', 'es30'],
}
