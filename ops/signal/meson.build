core_sources += files(
  'fft.cpp',
  'group_fft.cpp',
  'stft.cpp',
)
