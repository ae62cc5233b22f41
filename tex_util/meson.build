core_sources += files('array.cpp', 'codec.cpp', 'dtype.cpp', 'shape.cpp', 'tex_util.cpp', 'texture_layout.cpp')
