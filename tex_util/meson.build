core_sources += files(
  'array.cpp',
  'codec.cpp',
  'dtype.cpp',
  'output_file.cpp',
  is_windows ? 'output_file_windows.cpp' : 'output_file_posix.cpp',
  'placement.cpp',
  'shape.cpp',
  'tex_util.cpp',
  'texture_layout.cpp',
)
