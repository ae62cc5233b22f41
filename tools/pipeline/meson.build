pipeline_sources = files(
  'colour.cpp',
  'command_line.cpp',
  'comparison.cpp',
  'engine_flags.cpp',
  'input.cpp',
  'kernel_step.cpp',
  'model_options.cpp',
  'op_arguments.cpp',
  'op_step.cpp',
  'parser.cpp',
  'paths.cpp',
  'pipeline.cpp',
  'placement.cpp',
)
pipeline_dependencies = [tessera_io_dep, fmt_dep]
if have_onnx
  pipeline_sources += files('backend_case.cpp', 'model_picture.cpp', 'model_step.cpp')
  pipeline_dependencies += tessera_onnx_dep
else
  pipeline_sources += files('model_step_absent.cpp')
endif

version_define = '-DTESSERA_VERSION="@0@"'.format(meson.project_version())

# It runs once for each plan, so optimising it would only slow the build.
pipeline_lib = static_library(
  'pipeline',
  pipeline_sources,
  cpp_args: version_define,
  include_directories: private_includes,
  dependencies: [pipeline_dependencies, dependency('CLI11', include_type: 'system')],
  override_options: 'optimization=0',
)
pipeline_dep = declare_dependency(
  link_with: pipeline_lib,
  include_directories: private_includes,
  dependencies: pipeline_dependencies,
)
