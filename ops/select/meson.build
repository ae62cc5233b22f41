core_sources += files(
  'boxes.cpp',
  'compaction.cpp',
  'group_survivors.cpp',
  'histogram.cpp',
  'suppression.cpp',
  'survivors.cpp',
)
