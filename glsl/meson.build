# In this order, since a function may call those before it.
library_text = ''
foreach file : ['core.glsl', 'long.glsl', 'math.glsl']
  library_text += fs.read('library' / file) + '\n'
endforeach

core_sources += configure_file(
  input: 'library_text.cpp.in',
  output: 'library_text.cpp',
  configuration: {'TEXT': library_text},
)
core_sources += files(
  'accessors.cpp',
  'builder.cpp',
  'coord.cpp',
  'evaluator.cpp',
  'host.cpp',
  'launch.cpp',
  'library.cpp',
  'listing.cpp',
  'literals.cpp',
  'pass.cpp',
  'points.cpp',
  'surface.cpp',
  'value.cpp',
  'work_group.cpp',
)
