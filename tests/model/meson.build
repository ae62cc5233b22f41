# The comparison of outputs and the model step are part of the tools.
if not have_onnx or not have_tools
  subdir_done()
endif

onnx_test_data = '/usr/share/libonnx-testdata/data'
onnx_test_dependencies = [pipeline_dep, tessera_onnx_dep]

test_programs += {
  'name': 'onnx',
  'sources': files(
    'control_test.cpp',
    'counts_test.cpp',
    'half_test.cpp',
    'loading_test.cpp',
    'network_test.cpp',
    'operator_test.cpp',
    'quantized_test.cpp',
    'random_test.cpp',
    'receptive_field_test.cpp',
    'recurrent_test.cpp',
    'signal_test.cpp',
    'layers_test.cpp',
    'step_test.cpp',
    'text_models.cpp',
  ),
  # libonnx has the parser of the text syntax.
  'dependencies': [onnx_test_dependencies, onnx_messages_dep, cpp.find_library('onnx')],
  'profiles': driver_profiles,
  'filters': {'half': '~[float32]'},
}
test_programs += {
  'name': 'pretrained',
  'sources': files('pretrained_test.cpp'),
  'dependencies': onnx_test_dependencies,
  'profiles': ['es32', 'es30', 'discrete', 'tiled', 'tiled-es30', 'apple', 'webgl'],
}
if have_tflite
  test_programs += {
    'name': 'published',
    'sources': files('published_test.cpp'),
    'dependencies': onnx_test_dependencies,
    'profiles': ['es32', 'es30'],
  }
endif

test_programs += {'name': 'tiled_plans', 'sources': files('tiled_plans_test.cpp'), 'dependencies': tessera_bench_dep}

# One test for each configuration, so that they run side by side.
conformance = executable(
  'test_conformance',
  'conformance_test.cpp',
  cpp_args: '-DONNX_TEST_DATA="@0@"'.format(onnx_test_data),
  dependencies: [test_support_dep, onnx_test_dependencies],
  override_options: test_options,
)
foreach configuration, profile : {
  'packed-fragment': 'es32',
  'packed-compute': 'es32',
  'unpacked-fragment': 'es32',
  'unpacked-compute': 'es32',
  'packed-auto': 'discrete',
}
  test(
    'conformance-' + configuration,
    conformance,
    args: configuration,
    env: {'TESSERA_TEST_PROFILE': profile},
    suite: ['conformance', profile],
    timeout: 900,
  )
endforeach

subdir('tflite')
