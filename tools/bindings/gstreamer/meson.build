gstreamer_deps = []
have_gstreamer = true
foreach name : ['gstreamer-1.0', 'gstreamer-video-1.0', 'gstreamer-gl-1.0']
  gstreamer_deps += dependency(name, version: '>=1.18', required: get_option('gstreamer'), include_type: 'system')
  have_gstreamer = have_gstreamer and gstreamer_deps[-1].found()
endforeach
if not have_gstreamer
  subdir_done()
endif

gstreamer_plugin = shared_module(
  'gsttessera',
  files('element.cpp', 'frame_filter.cpp'),
  cpp_args: version_define,
  dependencies: [pipeline_dep, gstreamer_deps],
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,--exclude-libs,ALL',
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)
