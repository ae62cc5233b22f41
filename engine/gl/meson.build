subdir('glad')
glad_dep = declare_dependency(sources: [glad_files[1], glad_files[2]], include_directories: '.')

core_sources += glad_files[0]
# EGL is loaded at run time, and only for a headless engine.
core_dependencies += [glad_dep, dependency('egl').partial_dependency(compile_args: true), dependency('dl')]
