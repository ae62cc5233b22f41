core_sources += files(
  'box_spans.cpp',
  'boxes.cpp',
  'compaction.cpp',
  'group_survivors.cpp',
  'histogram.cpp',
  'suppression.cpp',
  'survivors.cpp',
)
