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
  'operand.cpp',
  'parser.cpp',
  'paths.cpp',
  'pipeline.cpp',
  'placement.cpp',
  'recipe.cpp',
  'recipe_file.cpp',
)
pipeline_dependencies = [tessera_io_dep, fmt_dep]
if have_onnx
  pipeline_sources += files('backend_case.cpp', 'model_call.cpp', 'model_picture.cpp', 'model_step.cpp')
  pipeline_dependencies += tessera_onnx_dep
else
  pipeline_sources += files('model_step_absent.cpp')
endif

ffmpeg_deps = []
have_video = true
# FFmpeg 5.1 brought the channel layouts that are used here, and 7 changed the callbacks of files.
foreach name, version : {'avcodec': ['>=59.37', '<61'], 'avformat': [], 'avutil': [], 'swresample': [], 'swscale': []}
  ffmpeg_deps += dependency('lib' + name, version: version, required: get_option('video'), include_type: 'system')
  have_video = have_video and ffmpeg_deps[-1].found()
endforeach
if have_video
  pipeline_sources += files('bitmap.cpp', 'ffmpeg.cpp')
  pipeline_dependencies += ffmpeg_deps
else
  pipeline_sources += files('bitmap_absent.cpp')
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
