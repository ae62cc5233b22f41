pipeline_sources = files(
  'box_options.cpp',
  'colour.cpp',
  'command_line.cpp',
  'comparison.cpp',
  'detector.cpp',
  'engine_flags.cpp',
  'input.cpp',
  'input_lists.cpp',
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
  'stop.cpp',
  'stream.cpp',
  'video/frame_reader.cpp',
  'video/stored_frame.cpp',
  'video/stream_reader.cpp',
  'video/video_file.cpp',
  'video/y4m.cpp',
  'video/y4m_frame.cpp',
)
pipeline_dependencies = [tessera_io_dep, fmt_dep]
if have_onnx
  pipeline_sources += files(
    'backend_case.cpp',
    'made_up.cpp',
    'model_call.cpp',
    'model_controls.cpp',
    'model_picture.cpp',
    'model_step.cpp',
  )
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
  pipeline_sources += files('bitmap.cpp', 'ffmpeg.cpp', 'video/demuxer.cpp', 'video/movie_reader.cpp', 'video/pixel_formats.cpp')
  pipeline_dependencies += ffmpeg_deps
else
  pipeline_sources += files('bitmap_absent.cpp', 'video/movie_absent.cpp')
endif

version_define = '-DTESSERA_VERSION="@0@"'.format(meson.project_version())

# This goes through every score of every frame.
found_boxes_lib = static_library(
  'found_boxes',
  'found_boxes.cpp',
  include_directories: private_includes,
  dependencies: pipeline_dependencies,
)
# The rest runs once for each plan or frame, so optimising it would only slow the build.
pipeline_lib = static_library(
  'pipeline',
  pipeline_sources,
  cpp_args: version_define,
  link_whole: found_boxes_lib,
  include_directories: private_includes,
  dependencies: [pipeline_dependencies, dependency('CLI11', include_type: 'system')],
  override_options: 'optimization=0',
)
pipeline_dep = declare_dependency(
  link_with: pipeline_lib,
  include_directories: private_includes,
  dependencies: pipeline_dependencies,
)
