viewer_packages = {}
have_viewer = true
foreach name : ['glfw3', 'imgui', 'glm', 'glesv2', 'fontconfig']
  package = dependency(name, required: get_option('viewer'), include_type: 'system')
  viewer_packages += {name: package}
  have_viewer = have_viewer and package.found()
endforeach
if not have_viewer
  subdir_done()
endif

viewer_shaders = configuration_data()
foreach name : ['element', 'display', 'extremes', 'flatten', 'probe']
  viewer_shaders.set(name, fs.read('shaders' / name + '.glsl'))
endforeach
configure_file(input: 'shaders/sources.hpp.in', output: 'sources.hpp', configuration: viewer_shaders)

# The GPU does its work, so optimising it fully would only slow the build.
viewer_options = ['optimization=g']

# What the viewer knows and does. It needs a GL context, but no window.
viewer_logic_dependencies = [pipeline_dep, viewer_packages['glm'], viewer_packages['glesv2']]
viewer_logic_dep = declare_dependency(
  link_with: static_library(
    'viewer_logic',
    'addressing.cpp',
    'analysis.cpp',
    'camera.cpp',
    'colours.cpp',
    'command.cpp',
    'feed.cpp',
    'file_watch.cpp',
    'gl_objects.cpp',
    'graph_layout.cpp',
    'listing.cpp',
    'live_entries.cpp',
    'live_run.cpp',
    'picture.cpp',
    'request.cpp',
    'run.cpp',
    'saving.cpp',
    'session.cpp',
    'session_controls.cpp',
    'session_loading.cpp',
    'session_search.cpp',
    'session_showing.cpp',
    'session_timeline.cpp',
    'tensor_shaders.cpp',
    'view.cpp',
    dependencies: viewer_logic_dependencies,
    override_options: viewer_options,
  ),
  dependencies: viewer_logic_dependencies,
)

tessera_view = executable(
  'tessera-view',
  'main.cpp',
  'ui/canvas.cpp',
  'ui/canvas_marks.cpp',
  'ui/control_panel.cpp',
  'ui/dialogs.cpp',
  'ui/glsl_panel.cpp',
  'ui/graph_panel.cpp',
  'ui/inspector.cpp',
  'ui/keys.cpp',
  'ui/layer.cpp',
  'ui/links_panel.cpp',
  'ui/pass_list.cpp',
  'ui/screen.cpp',
  'ui/timeline_bar.cpp',
  'ui/widgets.cpp',
  'ui/window.cpp',
  dependencies: [viewer_logic_dep, viewer_packages['imgui'], viewer_packages['glfw3'], viewer_packages['fontconfig']],
  override_options: viewer_options,
  install: true,
)
