core_sources += files(
  'activations.cpp',
  'arguments.cpp',
  'creation.cpp',
  'elementwise.cpp',
  'movement.cpp',
  'reshape.cpp',
  'scalar_math.cpp',
)
core_sources += files(
  'custom/file.cpp',
  'custom/kernel.cpp',
  'custom/lowering.cpp',
  'custom/source.cpp',
  'custom/tokens.cpp',
  'draw.cpp',
  'image.cpp',
  'picture.cpp',
  'resize.cpp',
  'sample.cpp',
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
