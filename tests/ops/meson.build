reference_lib = static_library(
  'reference',
  [
    'compare.cpp',
    'reference/elementwise.cpp',
    'reference/movement.cpp',
    'reference/nn.cpp',
    'reference/reduce.cpp',
    'reference/tensor.cpp',
  ],
  include_directories: [private_includes, public_includes],
  override_options: 'optimization=1',
)
reference_dep = declare_dependency(link_with: reference_lib, dependencies: tessera_static_dep)

test_programs += {
  'name': 'ops',
  'sources': files(
    'behaviour_test.cpp',
    'cases.cpp',
    'elementwise_test.cpp',
    'errors_test.cpp',
    'exactness_test.cpp',
    'int64_test.cpp',
    'manual_test.cpp',
    'movement_test.cpp',
    'nn_test.cpp',
    'reduce_test.cpp',
    'rewrite_test.cpp',
  ),
  'dependencies': [reference_dep, cpp.find_library('rapidcheck')],
  'profiles': driver_profiles + ['discrete', 'softpipe'],
  'filters': {'softpipe': '[quick]'},
  'validate_shaders': true,
}

random_graphs = executable(
  'random_graphs',
  'random_graphs.cpp',
  dependencies: [test_support_dep, reference_dep],
  override_options: test_options,
)
foreach profile, first_seed : {'es32': '0', 'es30': '100', 'half': '200', 'gl33': '300', 'discrete': '400'}
  test(
    'random_graphs-' + profile,
    random_graphs,
    args: [first_seed, '20'],
    env: {'TESSERA_TEST_PROFILE': profile},
    suite: ['random_graphs', profile],
    timeout: 900,
  )
endforeach
