core_sources += files(
  'det.cpp',
  'einsum.cpp',
  'matmul.cpp',
)
