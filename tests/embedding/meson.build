# A plugin that links Tessera statically keeps its symbols to itself, or it could never be unloaded.
plugins = []
foreach kind, dependency : {'shared': tessera_dep, 'static': tessera_static_dep}
  plugins += shared_module(
    kind + '_plugin',
    'plugin.cpp',
    dependencies: dependency,
    gnu_symbol_visibility: 'inlineshidden',
    link_args: '-Wl,--exclude-libs,ALL',
  )
endforeach

spy_lib = static_library(
  'spy',
  'spy.cpp',
  include_directories: [private_includes, public_includes],
  override_options: test_options,
)
host_gl_dep = dependency('gl')

test_programs += {
  'name': 'embedding',
  'sources': files(
    'faults_test.cpp',
    'host.cpp',
    'hostile_state.cpp',
    'lifetime_test.cpp',
    'manual_test.cpp',
    'state_test.cpp',
    'textures_test.cpp',
  ),
  'dependencies': [
    tessera_static_dep,
    declare_dependency(link_with: spy_lib),
    host_gl_dep,
    dependency('egl'),
    dependency('x11'),
  ],
  'cpp_args': [
    '-DSHARED_PLUGIN="@0@"'.format(plugins[0].full_path()),
    '-DSTATIC_PLUGIN="@0@"'.format(plugins[1].full_path()),
  ],
  'depends': plugins,
  'profiles': driver_profiles,
  'filters': {
    'es30': '~[once]~[compatibility]',
    'half': '~[once]~[compatibility]~[float32]',
    'gl33': '~[once]~[compatibility]',
  },
  'glx_filters': {'es32': '[window-system]', 'es30': '[window-system]', 'gl33': '[window-system]'},
}

if get_option('tools')
  test('example-headless', headless_example, suite: 'embedding')
endif
if get_option('tools') and have_trails
  wrapped = ['glfwCreateWindow', 'glfwGetProcAddress', 'glfwSwapBuffers', 'glfwTerminate']
  watched_trails = executable(
    'watched_trails',
    'example_watcher.cpp',
    objects: trails_example.extract_all_objects(recursive: false),
    include_directories: private_includes,
    dependencies: [trails_dependencies, host_gl_dep],
    link_with: spy_lib,
    link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped),
    override_options: test_options,
  )
  foreach name, arguments : {'es': [], 'desktop': ['--desktop']}
    test(
      'example-trails-' + name,
      from_path,
      args: ['xvfb-run', '-a', watched_trails, arguments],
      env: glfw_env,
      suite: 'embedding',
      timeout: 300,
    )
  endforeach
endif

# Programs outside this build cannot link to instrumented objects.
if get_option('default_library') == 'both' and get_option('b_sanitize') == 'none' and not get_option('fuzzers')
  installed = [tessera_lib, tessera_io_lib] + (have_onnx ? [tessera_onnx_lib] : [])
  foreach library : installed
    installed += library.get_static_lib()
  endforeach
  installed += [get_variable('tessera_cli', []), get_variable('tessera_view', [])]
  foreach way : ['pkg-config', 'cmake', 'wrap']
    test(
      'install-' + way,
      find_program('install_test.sh'),
      args: [way, meson.project_source_root(), meson.project_build_root(), cpp.cmd_array()],
      env: {'TESSERA_IMAGES': have_images ? 'enabled' : 'disabled'},
      depends: installed,
      suite: 'install',
      timeout: 900,
    )
  endforeach
endif
