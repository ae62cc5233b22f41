core_sources += files(
  'concat.cpp',
  'gather.cpp',
  'indices.cpp',
  'pad.cpp',
  'pixel_shuffle.cpp',
  'reshape.cpp',
  'reverse_sequence.cpp',
  'scatter.cpp',
  'slice.cpp',
  'tile.cpp',
  'transpose.cpp',
  'triangle.cpp',
)
