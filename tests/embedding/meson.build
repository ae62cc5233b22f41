embedding_sources = files(
  'camera_test.cpp',
  'faults_test.cpp',
  'hostile_state.cpp',
  'lifetime_test.cpp',
  'manual_test.cpp',
  'outputs_test.cpp',
  'pacing_test.cpp',
  'state_test.cpp',
  'textures_test.cpp',
)
embedding_args = []
plugins = []
if not is_windows
  # A plugin that links Tessera statically keeps its symbols to itself, or it could never be unloaded.
  foreach kind, dependency : {'shared': tessera_dep, 'static': tessera_static_dep}
    plugins += shared_module(
      kind + '_plugin',
      'plugin.cpp',
      dependencies: dependency,
      gnu_symbol_visibility: 'inlineshidden',
      link_args: '-Wl,--exclude-libs,ALL',
    )
    embedding_args += '-D@0@_PLUGIN="@1@"'.format(kind.to_upper(), plugins[-1].full_path())
  endforeach
  embedding_sources += files('external_test.cpp', 'plugin_test.cpp')
endif

host_extensions = gl_extensions + ['GL_ARB_ES2_compatibility', 'GL_ARB_shader_image_load_store', 'GL_OES_EGL_image']
host_gl_header = custom_target(
  output: 'host_gl.h',
  command: [generate_header, '--api=gl:compatibility=4.6,gles2=3.2', '--extensions=' + ','.join(host_extensions)],
)
system_gl_deps = is_windows ? [] : [dependency('gl'), dependency('x11')]
host_dep = declare_dependency(
  sources: host_gl_header,
  link_with: static_library(
    'host',
    ['host.cpp', 'host_gl.cpp', host_gl_header, is_windows ? [] : 'windows_glx.cpp'],
    dependencies: [test_support_dep, system_gl_deps],
    override_options: test_options,
  ),
)

spy_lib = static_library(
  'spy',
  'spy.cpp',
  include_directories: [private_includes, public_includes],
  override_options: test_options,
)

test_programs += {
  'name': 'embedding',
  'sources': embedding_sources,
  'dependencies': [host_dep, tessera_static_dep, declare_dependency(link_with: spy_lib)],
  'cpp_args': embedding_args,
  'depends': plugins,
  'profiles': driver_profiles + ['tiled'],
  'filters': {
    'es30': '~[once]~[compatibility]',
    'half': '~[once]~[compatibility]~[float32]',
    'gl33': '~[once]~[compatibility]',
    'tiled': '~[once]~[compatibility]',
  },
  'glx_filters': {'es32': '[window-system]', 'es30': '[window-system]', 'gl33': '[window-system]'},
}

if is_windows
  subdir_done()
endif

if have_tools
  test('example-headless', headless_example, suite: 'embedding')
endif
if have_tools and have_trails
  wrapped = ['glfwCreateWindow', 'glfwGetProcAddress', 'glfwSwapBuffers', 'glfwTerminate']
  watched_trails = executable(
    'watched_trails',
    'example_watcher.cpp',
    objects: trails_example.extract_all_objects(recursive: false),
    include_directories: private_includes,
    dependencies: [trails_dependencies, system_gl_deps],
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
