# libFuzzer targets: NAME_fuzzer.cpp and what it links. `tools/dev fuzz` builds and runs them.
# Seeds lie in corpus/NAME, but onnx_seeds.py writes those of ONNX.
fuzzers = {
  'cache': tessera_static_dep,
  'dump': [tessera_io_dep, fmt_dep, xxhash_dep],
  'kernel': tessera_dep,
  'npy': tessera_io_dep,
}
if have_tools
  fuzzers += {'op_step': pipeline_dep, 'y4m': cli_dep}
endif
if have_onnx
  fuzzers += {'onnx': [tessera_onnx_dep, onnx_messages_dep]}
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
