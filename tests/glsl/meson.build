validate_shaders = find_program('validate_shaders')

test_programs += {'name': 'glsl', 'sources': files('builder_test.cpp'), 'dependencies': tessera_static_dep}
