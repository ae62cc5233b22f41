flatc = find_program('flatc', native: true, required: get_option('tflite'))
have_tflite = flatc.found() and cpp.has_header('flatbuffers/flexbuffers.h', required: get_option('tflite'))
if not have_tflite
  model_sources += files('absent.cpp')
  subdir_done()
endif

model_sources += files(
  'control.cpp',
  'detection.cpp',
  'file.cpp',
  'layer.cpp',
  'mediapipe.cpp',
  'options.cpp',
  'reader.cpp',
  'recurrent.cpp',
  'scope.cpp',
  'tensors.cpp',
  'translations.cpp',
  'weights.cpp',
  'windows.cpp',
)
tflite_dep = declare_dependency(
  sources: custom_target(
    input: 'schema.fbs',
    output: 'schema_generated.h',
    command: [flatc, '--cpp', '--scoped-enums', '--reflect-names', '--no-warnings', '-o', '@OUTDIR@', '@INPUT@'],
  ),
  # Otherwise the headers need a locale from libflatbuffers, to parse numbers in text.
  compile_args: '-DFLATBUFFERS_LOCALE_INDEPENDENT=0',
)
model_dependencies += tflite_dep
