core_sources += files(
  'compaction.cpp',
  'suppression.cpp',
)
