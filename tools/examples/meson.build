headless_example = executable('headless', 'headless.cpp', dependencies: tessera_dep)

trails_dependencies = [
  tessera_dep,
  dependency('glfw3', required: get_option('viewer')),
  dependency('glesv2', required: get_option('viewer')),
]
have_trails = trails_dependencies[1].found() and trails_dependencies[2].found()
if have_trails
  trails_example = executable('trails', 'trails.cpp', dependencies: trails_dependencies)
endif

gray_scott_example = executable('gray_scott', 'gray_scott.cpp', dependencies: tessera_io_dep)
fluid_example = executable('fluid', 'fluid.cpp', dependencies: tessera_io_dep)
if have_onnx
  call_filter_example = executable('call_filter', 'call_filter.cpp', dependencies: tessera_onnx_dep)
  faces_example = executable('faces', 'faces.cpp', dependencies: [tessera_onnx_dep, tessera_io_dep])
endif
if have_c and have_trails
  model_window_example = executable(
    'model_window',
    'model_window.c',
    dependencies: [tessera_c_dep, trails_dependencies[1], trails_dependencies[2]],
    override_options: ['c_std=c99', 'warning_level=3'],
  )
endif
