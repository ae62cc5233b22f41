core_sources += files(
  'alpha.cpp',
  'blur.cpp',
  'convert.cpp',
  'draw.cpp',
  'grid_sample.cpp',
  'picture.cpp',
  'resize.cpp',
  'yuv.cpp',
)
