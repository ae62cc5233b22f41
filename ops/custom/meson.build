core_sources += files(
  'constants.cpp',
  'definition.cpp',
  'expansion.cpp',
  'file.cpp',
  'kernel.cpp',
  'loop_guards.cpp',
  'lowering.cpp',
  'scopes.cpp',
  'source.cpp',
  'step_bound.cpp',
  'tokens.cpp',
)
