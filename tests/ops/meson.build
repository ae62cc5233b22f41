reference_lib = static_library(
  'reference',
  [
    'compare.cpp',
    'reference/elementwise.cpp',
    'reference/movement.cpp',
    'reference/nn.cpp',
    'reference/reduce.cpp',
    'reference/signal.cpp',
    'reference/layers.cpp',
    'reference/tensor.cpp',
  ],
  include_directories: [private_includes, public_includes],
  override_options: 'optimization=1',
)
reference_dep = declare_dependency(link_with: reference_lib, dependencies: tessera_static_dep)

# Debian has none for MinGW.
rapidcheck_dep = cpp.find_library('rapidcheck', required: not is_windows)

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
    'signal_test.cpp',
    'random_test.cpp',
    'det_test.cpp',
    'attention_test.cpp',
    'layers_test.cpp',
    'control_test.cpp',
    'selection_test.cpp',
    'quantization_test.cpp',
    'slices_test.cpp',
    'work_groups_test.cpp',
  ) + (rapidcheck_dep.found() ? files('property_test.cpp') : []),
  'dependencies': [reference_dep, rapidcheck_dep],
  'profiles': driver_profiles + angle_profiles + ['discrete', 'tiled', 'apple', 'unknown', 'softpipe'],
  'filters': {
    'softpipe': '[quick]',
    'angle': '[quick],[exact]',
    'webgl': '[quick],[exact]',
    'apple': '[quick],[exact]',
    'unknown': '[quick]',
  },
  'validate_shaders': true,
}

random_graphs = executable(
  'random_graphs',
  'random_graphs.cpp',
  dependencies: [test_support_dep, reference_dep],
  override_options: test_options,
)
first_seed = 0
foreach profile : driver_profiles + ['discrete', 'tiled', 'tiled-es30', 'integrated']
  test(
    'random_graphs-' + profile,
    random_graphs,
    args: [first_seed.to_string(), '20'],
    env: {'TESSERA_TEST_PROFILE': profile},
    suite: ['random_graphs', profile],
    timeout: 900,
  )
  first_seed += 100
endforeach
