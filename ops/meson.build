core_sources += files(
  'activations.cpp',
  'arguments.cpp',
  'creation.cpp',
  'cumsum.cpp',
  'einsum.cpp',
  'elementwise.cpp',
  'indexing.cpp',
  'movement.cpp',
  'normalization.cpp',
  'reshape.cpp',
  'scalar_math.cpp',
  'top_k.cpp',
)
core_sources += files(
  'alpha.cpp',
  'blur.cpp',
  'custom/file.cpp',
  'custom/kernel.cpp',
  'custom/lowering.cpp',
  'custom/scopes.cpp',
  'custom/source.cpp',
  'custom/tokens.cpp',
  'draw.cpp',
  'grid_sample.cpp',
  'image.cpp',
  'picture.cpp',
  'resize.cpp',
  'yuv.cpp',
)

# Block kernels, with the tables that schedule them.
core_sources += files(
  'conv.cpp',
  'conv_kernel.cpp',
  'conv_schedules.cpp',
  'matmul.cpp',
  'pool.cpp',
  'reduce.cpp',
  'reduction.cpp',
  'softmax.cpp',
  'transpose.cpp',
  'window.cpp',
)
