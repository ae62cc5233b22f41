test_programs += {
  'name': 'engine',
  'sources': files('plan_test.cpp', 'resources_test.cpp', 'tensor_test.cpp'),
  'dependencies': tessera_static_dep,
  'profiles': driver_profiles + ['softpipe'],
  'filters': {'es30': '~[long]~[.]', 'half': '~[long]~[.]', 'gl33': '~[long]~[.]', 'softpipe': '[quick]'},
  'validate_shaders': true,
}
