core_sources += files(
  'einsum.cpp',
  'matmul.cpp',
)
