# The libraries are built in, a folder at a time. That takes a fraction of the time, and makes less code.
web_folders = {}
foreach source : core_sources + model_sources
  folder = fs.parent(source)
  web_folders += {folder: web_folders.get(folder, '') + '#include "@0@"\n'.format(folder / fs.name(source))}
endforeach
web_sources = []
foreach folder, includes : web_folders
  web_sources += configure_file(
    input: 'folder.cpp.in',
    output: folder.underscorify() + '.cpp',
    configuration: {'INCLUDES': includes},
  )
endforeach

web_module = executable(
  'tessera',
  web_sources,
  glad_source,
  files('../calls.cpp', 'module.cpp'),
  include_directories: [private_includes, public_includes, onnx_includes],
  dependencies: [fmt_dep, xxhash_dep, glad_dep, have_tflite ? tflite_dep : []],
  c_args: '-Oz',
  # The assertions of other libraries would name the folder of the build.
  cpp_args: ['-Oz', '-fwasm-exceptions', '-fmacro-prefix-map=' + meson.global_build_root() / '='],
  link_args: [
    # Above this level Emscripten runs wasm-opt with options that conda-forge's lacks, so the next target does.
    '-O1',
    '-fwasm-exceptions',
    '-lembind',
    '-sEXPORT_ES6',
    '-sENVIRONMENT=web,worker',
    '-sFILESYSTEM=0',
    # Pages may forbid eval.
    '-sDYNAMIC_EXECUTION=0',
    '-sALLOW_MEMORY_GROWTH',
    '-sSTACK_SIZE=8MB',
    '-sINITIAL_HEAP=4MB',
    # src/gl.ts adds the GL functions.
    '-sALLOW_TABLE_GROWTH',
    '-sEXPORTED_FUNCTIONS=_malloc,_free',
    '-sEXPORTED_RUNTIME_METHODS=addFunction,HEAPU8,HEAPU16,HEAP32,HEAPU32,HEAPF32,UTF8ToString,stringToUTF8,stringToNewUTF8',
  ],
)

custom_target(
  output: 'small.wasm',
  command: [find_program('wasm-opt'), '-Oz', '--strip-producers', meson.current_build_dir() / 'tessera.wasm', '-o', '@OUTPUT@'],
  depends: web_module,
  build_by_default: true,
)
