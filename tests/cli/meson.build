if not have_tools or not have_images or not have_video
  subdir_done()
endif

cli_test_sources = files(
  'batch_test.cpp',
  'devices_test.cpp',
  'formats_test.cpp',
  'metadata_test.cpp',
  'movie_test.cpp',
  'run_test.cpp',
  'shell.cpp',
  'steps_test.cpp',
  'video_test.cpp',
)
cli_test_dependencies = [cli_dep, json_dep]
first_host = []
host_args = []
examples = []
if have_onnx
  first_host = executable(
    'first_host',
    '../release-1/host.cpp',
    dependencies: [tessera_io_dep, tessera_onnx_dep, dependency('egl'), dependency('glesv2')],
    override_options: test_options,
  )
  host_args = '-DTESSERA_FIRST_HOST="@0@"'.format(first_host.full_path())
  examples = [call_filter_example, faces_example, fluid_example]
  cli_test_sources += files(
    'alpha_test.cpp',
    'examples_test.cpp',
    'manual_test.cpp',
    'model_flags_test.cpp',
    'model_test.cpp',
    'recipe_test.cpp',
    'release_test.cpp',
  )
  # libonnx has the parser of the text syntax.
  cli_test_dependencies += [onnx_messages_dep, cpp.find_library('onnx')]
endif

drivers = {}
foreach name : ['losing', 'board']
  drivers += {
    name: shared_module(
      name + '_driver',
      name + '_driver.cpp',
      dependencies: [dependency('egl'), dependency('dl')],
      link_args: '-Wl,--no-as-needed',
    ),
  }
endforeach

glib_locks = shared_module(
  'glib_locks',
  'glib_locks.cpp',
  cpp_args: '-fno-sanitize=all',
  link_args: '-fno-sanitize=all',
  dependencies: dependency('dl'),
)

viewer_args = []
if is_variable('tessera_view')
  viewer_args = '-DTESSERA_VIEW="LD_PRELOAD=\'@0@\' @1@"'.format(glfw_env.get('LD_PRELOAD', ''), tessera_view.full_path())
endif

test_programs += {
  'name': 'cli',
  'priority': 1,
  'sources': cli_test_sources,
  'dependencies': cli_test_dependencies,
  'cpp_args': [
    '-DTESSERA_PROGRAM_FOLDER="@0@"'.format(fs.parent(tessera_cli.full_path())),
    '-DTESSERA_SOURCE_FOLDER="@0@"'.format(meson.project_source_root()),
    '-DTESSERA_LOSING_DRIVER="@0@"'.format(drivers['losing'].full_path()),
    '-DTESSERA_BOARD_DRIVER="@0@"'.format(drivers['board'].full_path()),
    viewer_args,
    host_args,
  ],
  'env': get_option('b_sanitize') == 'thread' ? {'LD_PRELOAD': glib_locks.full_path()} : {},
  'depends': [tessera_cli, get_variable('tessera_view', []), drivers['losing'], drivers['board'], glib_locks, first_host, examples],
}
