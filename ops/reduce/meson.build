core_sources += files(
  'cumsum.cpp',
  'fold.cpp',
  'group_merge.cpp',
  'group_sort.cpp',
  'merge_sort.cpp',
  'reduce.cpp',
  'softmax.cpp',
  'sort.cpp',
  'top_k.cpp',
)
