core_sources += files(
  'activations.cpp',
  'arithmetic.cpp',
  'conversion.cpp',
  'creation.cpp',
  'elementwise.cpp',
  'functions.cpp',
  'logic.cpp',
  'random.cpp',
)
