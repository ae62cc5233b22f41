# Each folder adds its Catch2 programs to this list:
#   name, sources, dependencies   make the program tests/test_NAME
#   profiles                      the drivers that it runs on, from support/engines.cpp; by default es32
#   filters                       a Catch2 test specification for some of those profiles
#   validate_shaders              whether glslangValidator must pass every shader that the driver got
#   glx_filters                   profiles, with their specifications, that run again under Xvfb and GLX
#   cpp_args, env, depends        as meson has them
#   priority                      above 0 for a long program, which would otherwise run alone at the end
test_programs = []
driver_profiles = ['es32', 'es30', 'half', 'gl33']
# Looks for a program only when its test runs, so that configuring does not need it.
from_path = find_program('env')
# Once GLFW has unloaded Mesa, LeakSanitizer would take what Mesa keeps in its globals for leaks.
glfw_env = {}
if get_option('b_sanitize').contains('address')
  glfw_env = {'LD_PRELOAD': 'libGLX_mesa.so.0 libEGL_mesa.so.0 /usr/$LIB/dri/swrast_dri.so'}
endif

# These run through `with_angle`, which skips them where ANGLE is not to be had.
angle_profiles = ['angle', 'webgl']
with_angle = find_program('support/with_angle')

subdir('support')
subdir('tex_util')
subdir('glsl')
subdir('engine')
subdir('embedding')
subdir('ops')
subdir('imaging')
if not is_windows
  # Tests write and check ONNX files with libonnx, which the library does not use.
  onnx_messages_dep = declare_dependency(
    compile_args: ['-DONNX_ML=1', '-DONNX_NAMESPACE=onnx'],
    dependencies: have_onnx and have_tools ? [
      dependency('protobuf', include_type: 'system'),
      cpp.find_library('onnx_proto'),
    ] : [],
  )
  subdir('io')
  subdir('scipy')
  subdir('model')
  subdir('cli')
  subdir('bindings')
  subdir('viewer')
  subdir('limits')
  subdir('fuzz')
  subdir('structure')
  subdir('manual')
endif

foreach program : test_programs
  binary = executable(
    'test_' + program['name'],
    program['sources'],
    cpp_args: program.get('cpp_args', []),
    dependencies: [test_support_dep, program['dependencies']],
    override_options: test_options,
  )
  foreach profile : program.get('profiles', ['es32'])
    wrapper = program.get('validate_shaders', false) ? [validate_shaders] : []
    command = (profile in angle_profiles ? [with_angle] : wrapper) + [binary]
    test(
      program['name'] + '-' + profile,
      command[0],
      args: [command.get(1, []), program.get('filters', {}).get(profile, [])],
      env: program.get('env', {}) + {'TESSERA_TEST_PROFILE': profile},
      depends: program.get('depends', []),
      suite: [program['name'], profile],
      priority: program.get('priority', 0),
      timeout: 900,
    )
  endforeach
  foreach profile, filter : program.get('glx_filters', {})
    test(
      program['name'] + '-glx-' + profile,
      from_path,
      args: ['xvfb-run', '-a', binary, filter],
      env: {'TESSERA_TEST_PROFILE': profile, 'TESSERA_TEST_GLX': '1'},
      suite: [program['name'], profile],
      timeout: 900,
    )
  endforeach
endforeach
