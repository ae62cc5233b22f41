core_sources += files(
  'cumsum.cpp',
  'fold.cpp',
  'reduce.cpp',
  'softmax.cpp',
  'top_k.cpp',
)
