core_sources += files(
  'arguments.cpp',
  'registry.cpp',
  'scalar_math.cpp',
)
