# These cases are written in the syntax of `--op`.
if have_tools
  test_programs += {
    'name': 'scipy',
    'sources': files('cases_test.cpp'),
    'dependencies': [pipeline_dep, reference_dep],
    'cpp_args': '-DMAKE_CASES="@0@"'.format(meson.current_source_dir() / 'make_cases.py'),
    'profiles': driver_profiles + ['discrete', 'tiled', 'webgl'],
    'validate_shaders': true,
  }
endif
