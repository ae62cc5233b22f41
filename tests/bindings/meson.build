c_options = ['c_std=c99', 'warning_level=3']
under_x = ['xvfb-run', '-a']
check_hosts = ['/usr/bin/python3', files('check_hosts.py')]

if have_c
  c_examples = custom_target(
    input: '../../docs/c.md',
    output: 'manual_c.inc',
    command: ['sed', '-n', '/^```c$/,/^```$/{/^```/!p}', '@INPUT@'],
    capture: true,
  )
  c_test = executable(
    'test_c',
    ['c_test.c', c_examples],
    dependencies: [tessera_c_dep, dependency('egl'), dependency('glesv2')],
    override_options: c_options,
  )
  test('c', c_test, suite: 'bindings', timeout: 300)
endif
if is_variable('model_window_example')
  test('c-example', from_path, args: [under_x, check_hosts, 'c', model_window_example], env: glfw_env, suite: 'bindings', timeout: 300)
endif

# GStreamer's own programs cannot load an instrumented plugin.
if is_variable('gstreamer_plugin') and get_option('b_sanitize') == 'none'
  gstreamer_env = {
    'GST_PLUGIN_PATH': fs.parent(gstreamer_plugin.full_path()),
    'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
    'XDG_CACHE_HOME': meson.current_build_dir() / 'cache',
  }
  gstreamer_test = executable('test_gstreamer', 'gstreamer_test.c', dependencies: gstreamer_deps[0], override_options: c_options[0])
  foreach name, command : {'gstreamer': [gstreamer_test], 'gst-launch': [check_hosts, 'gstreamer']}
    test(name, from_path, args: [under_x, command], env: gstreamer_env, depends: gstreamer_plugin, suite: 'bindings', timeout: 300)
  endforeach
endif
