subdir('glad')
glad_dep = declare_dependency(sources: [glad_files[1], glad_files[2]], include_directories: '.')

core_sources += glad_files[0]
core_sources += files(
  'binary_store.cpp',
  'capabilities.cpp',
  'compile_log.cpp',
  'context.cpp',
  'egl.cpp',
  'egl_devices.cpp',
  'functions.cpp',
  'host_state.cpp',
  'program_cache.cpp',
)
# EGL is loaded at run time, and only for a headless engine, so nothing links to it.
cpp.has_header('EGL/eglext.h', required: true)
core_dependencies += [glad_dep, dependency('dl')]
