subdir('glad')
glad_dep = declare_dependency(sources: [glad_files[1], glad_files[2], egl_header], include_directories: '.')

glad_source = glad_files[0]
core_sources += files(
  'binary_store.cpp',
  'capabilities.cpp',
  'compile_log.cpp',
  'context.cpp',
  'drivers.cpp',
  'egl.cpp',
  'egl_devices.cpp',
  'functions.cpp',
  'gbm.cpp',
  'host_state.cpp',
  'library.cpp',
  'program_cache.cpp',
)
# EGL is loaded at run time, and only for a headless engine, so nothing links to it.
core_dependencies += [glad_dep, dependency('dl', required: not is_windows)]
