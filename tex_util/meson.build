core_sources += files(
  'array.cpp',
  'codec.cpp',
  'dtype.cpp',
  'placement.cpp',
  'shape.cpp',
  'tex_util.cpp',
  'texture_layout.cpp',
)
