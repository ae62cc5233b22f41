core_sources += files(
  'bilateral.cpp',
  'box.cpp',
  'gradient.cpp',
  'guided.cpp',
  'median.cpp',
  'sliding.cpp',
)
