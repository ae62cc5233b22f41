catch_dep = dependency('catch2', version: ['>=2.13', '<3'], include_type: 'system')

# Tests spend their time in the driver, so optimising them would only slow the build.
test_options = ['optimization=0']

test_support_lib = static_library(
  'test_support',
  ['engines.cpp', 'made_up.cpp', 'main.cpp', 'support.cpp', is_windows ? 'windows_wgl.cpp' : 'windows_egl.cpp'],
  include_directories: [private_includes, public_includes],
  dependencies: [catch_dep, is_windows ? [cpp.find_library('opengl32'), cpp.find_library('gdi32')] : dependency('egl')],
  override_options: test_options,
)

# The C++ examples of a page, for a test to include as "tests/support/manual_PAGE.inc".
manual_examples = []
foreach page : [
  'README',
  'docs/architecture',
  'docs/devices',
  'docs/embedding',
  'docs/images',
  'docs/kernels',
  'docs/models',
  'docs/ops',
  'docs/testing',
  'docs/viewer',
]
  manual_examples += custom_target(
    input: '../..' / page + '.md',
    output: 'manual_@BASENAME@.inc',
    command: ['sed', '-n', '/^```cpp$/,/^```$/{/^```/!p}', '@INPUT@'],
    capture: true,
  )
endforeach

test_support_dep = declare_dependency(
  compile_args: [
    '-DTESSERA_TEST_SANITIZED=@0@'.format((get_option('b_sanitize') != 'none').to_int()),
    # Only the fuzzers need to know which branches were taken.
    get_option('fuzzers') ? '-fno-sanitize=fuzzer-no-link' : [],
  ],
  sources: manual_examples,
  link_with: test_support_lib,
  include_directories: [private_includes, public_includes],
  dependencies: catch_dep,
)

# The core linked in: reaches its private symbols, and makes a program that runs without the build tree.
tessera_static_dep = declare_dependency(
  link_with: get_option('default_library') == 'both' ? tessera_lib.get_static_lib() : tessera_lib,
  include_directories: [private_includes, public_includes],
  dependencies: core_dependencies,
)
