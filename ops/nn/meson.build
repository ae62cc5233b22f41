core_sources += files(
  'col2im.cpp',
  'conv.cpp',
  'conv_kernel.cpp',
  'conv_schedules.cpp',
  'deform_conv.cpp',
  'normalization.cpp',
  'norm_kernel.cpp',
  'pool.cpp',
  'tiled_conv.cpp',
  'quantization.cpp',
  'window.cpp',
)
