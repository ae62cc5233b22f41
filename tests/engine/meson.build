test_programs += {
  'name': 'engine',
  'sources': files('context_test.cpp', 'plan_test.cpp', 'resources_test.cpp', 'spread_test.cpp', 'tensor_test.cpp'),
  'dependencies': tessera_static_dep,
  'profiles': driver_profiles + ['tiled', 'softpipe'],
  'filters': {
    'es30': '~[long]~[once]~[.]',
    'half': '~[long]~[once]~[float32]~[.]',
    'tiled': '~[long]~[once]~[.]',
    'gl33': '~[long]~[once]~[.]',
    'softpipe': '[quick]',
  },
  'validate_shaders': true,
}

# With no context.
test_programs += {
  'name': 'planning',
  'sources': files('barriers_test.cpp', 'planner_test.cpp', 'plan_rules_test.cpp'),
  'dependencies': tessera_static_dep,
}
