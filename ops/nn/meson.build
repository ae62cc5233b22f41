core_sources += files(
  'attention.cpp',
  'col2im.cpp',
  'conv.cpp',
  'conv_kernel.cpp',
  'conv_schedules.cpp',
  'deform_conv.cpp',
  'normalization.cpp',
  'pool.cpp',
  'quantization.cpp',
  'window.cpp',
)
