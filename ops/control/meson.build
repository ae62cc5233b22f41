core_sources += files(
  'iterate.cpp',
)
