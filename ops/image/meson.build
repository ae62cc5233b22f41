core_sources += files(
  'affine_grid.cpp',
  'alpha.cpp',
  'blur.cpp',
  'convert.cpp',
  'draw.cpp',
  'grid_sample.cpp',
  'picture.cpp',
  'resize.cpp',
  'roi_align.cpp',
  'yuv.cpp',
)
