core_sources += files(
  'activations.cpp',
  'arithmetic.cpp',
  'conversion.cpp',
  'creation.cpp',
  'elementwise.cpp',
  'functions.cpp',
  'logic.cpp',
  'norm_pattern.cpp',
  'random.cpp',
)
