core_sources += files(
  'boxes.cpp',
  'compaction.cpp',
  'histogram.cpp',
  'suppression.cpp',
  'survivors.cpp',
)
