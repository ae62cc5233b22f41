core_sources += files(
  'fft.cpp',
  'stft.cpp',
)
