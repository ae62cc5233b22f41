core_sources += files(
  'array.cpp',
  'codec.cpp',
  'dtype.cpp',
  'output_file.cpp',
  'placement.cpp',
  'shape.cpp',
  'tex_util.cpp',
  'texture_layout.cpp',
)
