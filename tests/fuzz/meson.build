# libFuzzer targets: NAME_fuzzer.cpp and what it links. `tools/dev fuzz` builds and runs them.
# Seeds lie in corpus/NAME, but onnx_seeds.py writes those of ONNX.
fuzzers = {
  'cache': tessera_static_dep,
  'dump': [tessera_io_dep, fmt_dep, xxhash_dep],
  'kernel': tessera_dep,
  'npy': tessera_io_dep,
}
if have_tools
  fuzzers += {'op_step': pipeline_dep, 'y4m': pipeline_dep}
endif
if have_onnx and have_tools
  # The decoder is private.
  model_static_dep = declare_dependency(
    link_with: get_option('default_library') == 'both' ? tessera_onnx_lib.get_static_lib() : tessera_onnx_lib,
    include_directories: onnx_includes,
    dependencies: [tessera_dep, fmt_dep],
  )
  fuzzers += {'onnx': [model_static_dep, onnx_messages_dep]}
endif
if have_onnx and have_tflite
  fuzzers += {'tflite': tessera_onnx_dep}
endif

foreach name, dependencies : fuzzers
  if get_option('fuzzers')
    executable(
      name + '_fuzzer',
      name + '_fuzzer.cpp',
      include_directories: private_includes,
      dependencies: dependencies,
      link_args: '-fsanitize=fuzzer',
    )
  else
    # Still compiled and linted, so that it keeps up with the code.
    static_library(
      name + '_fuzzer',
      name + '_fuzzer.cpp',
      include_directories: private_includes,
      dependencies: dependencies,
      override_options: test_options,
    )
  endif
endforeach
