core_sources += files(
  'conv.cpp',
  'conv_kernel.cpp',
  'conv_schedules.cpp',
  'normalization.cpp',
  'pool.cpp',
  'window.cpp',
)
