core_sources += files(
  'attention.cpp',
  'attention_kernel.cpp',
  'attention_pattern.cpp',
  'det.cpp',
  'einsum.cpp',
  'matmul.cpp',
  'shared_matrix.cpp',
  'tiled_product.cpp',
  'tiling.cpp',
)
