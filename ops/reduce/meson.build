core_sources += files(
  'cumsum.cpp',
  'fold.cpp',
  'reduce.cpp',
  'softmax.cpp',
  'sort.cpp',
  'top_k.cpp',
)
