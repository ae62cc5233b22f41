test_programs += {
  'name': 'tex_util',
  'sources': files('tex_util_test.cpp'),
  'dependencies': tessera_static_dep,
}
