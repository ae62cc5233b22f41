core_sources += files('arguments.cpp')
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
