python = import('python').find_installation(pure: false, modules: 'nanobind')
nanobind = run_command(python, '-c', 'import nanobind; print(nanobind.__path__[0])', check: true).stdout().strip()
nanobind_dep = declare_dependency(
  compile_args: ['-isystem', nanobind / 'include', '-isystem', nanobind / 'ext/robin_map/include'],
  dependencies: python.dependency(include_type: 'system'),
)
nanobind_lib = static_library(
  'nanobind',
  nanobind / 'src/nb_combined.cpp',
  cpp_args: ['-fno-strict-aliasing', '-w'],
  dependencies: nanobind_dep,
  gnu_symbol_visibility: 'hidden',
)

# The module is the package itself, so that nothing stands between a call and the engine.
python_module = python.extension_module(
  '__init__',
  files('arrays.cpp', 'engine.cpp', 'gl_thread.cpp', 'module.cpp', 'network.cpp', 'ops.cpp', 'plan.cpp'),
  include_directories: [private_includes, public_includes, onnx_includes],
  cpp_args: '-DTESSERA_VERSION="@0@"'.format(meson.project_version()),
  # The libraries are built in, so that a wheel is one file.
  objects: [tessera_lib.extract_all_objects(recursive: false), tessera_onnx_lib.extract_all_objects(recursive: false)],
  dependencies: [nanobind_dep, fmt_dep, xxhash_dep, threads_dep, dependency('dl')],
  link_with: [nanobind_lib, calls_lib],
  # Another copy of the library in the process, as in GStreamer's element, stays apart.
  link_args: '-Wl,-Bsymbolic',
  subdir: 'tessera',
  install: true,
  install_tag: 'python-runtime',
)
python.install_sources('_context.py', '_png.py', 'py.typed', subdir: 'tessera')

custom_target(
  output: '__init__.pyi',
  command: [python, files('make_stub.py'), python_module, '@OUTPUT@'],
  install: true,
  install_dir: python.get_install_dir() / 'tessera',
  install_tag: 'python-runtime',
)
