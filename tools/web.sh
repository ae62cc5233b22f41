# shellcheck shell=bash
# The browser module's command. `tools/dev` sources this file.
# shellcheck disable=SC2154 # It also sets `cache`.

# Emscripten's own ports would be downloaded, so Debian's headers of each library stand alone.
configure_web() {
  local root=$PWD/build-web/dependencies name flags
  mkdir -p "$root/include"
  ln -sf /usr/include/{flatbuffers,fmt,protozero,xxhash.h} "$root/include"
  while read -r name flags; do
    printf 'Name: %s\nDescription:\nVersion: %s\nCflags: %s\n' "$name" "$(pkg-config --modversion "$name")" "$flags" \
      >"$root/$name.pc"
  done <<<$'fmt -DFMT_HEADER_ONLY\nlibxxhash -DXXH_INLINE_ALL'
  cat >build-web/cross.ini <<CROSS
[binaries]
c = 'emcc'
cpp = 'em++'
ar = 'emar'
strip = 'emstrip'
pkgconfig = 'pkg-config'
[properties]
pkg_config_libdir = '$root'
needs_exe_wrapper = true
[built-in options]
cpp_args = ['-isystem', '$root/include']
[host_machine]
system = 'emscripten'
cpu_family = 'wasm32'
cpu = 'wasm32'
endian = 'little'
CROSS
  configure build-web --cross-file build-web/cross.ini -Dwerror=true -Ddefault_library=static -Dweb=enabled \
    -Dtflite=enabled -Dc=disabled
}

# Fills the package's dist/.
build_web() {
  local root=$cache/emscripten built=$PWD/build-web/tools/bindings/web
  install_packages ccache meson ninja-build pkg-config python3-glad libfmt-dev libxxhash-dev libprotozero-dev \
    libflatbuffers-dev flatbuffers-compiler
  [[ -x $root/bin/emcc ]] || micromamba create --yes --quiet --prefix "$root" --channel conda-forge emscripten=4.0
  # Last, so that it only supplies Node where the system has none.
  export PATH=$PATH:$root/bin EM_COMPILER_WRAPPER=ccache
  [[ -f build-web/build.ninja ]] || configure_web
  ninja -C build-web -j "$(nproc)" tools/bindings/web/small.wasm
  (
    cd tools/bindings/web || exit
    [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --include=dev
    rm -rf dist
    install -Dm 644 "$built/small.wasm" dist/tessera.wasm
    cp "$built/tessera.js" ../../../LICENSE dist
    node write_ops.js >src/ops.ts
    node_modules/.bin/tsc
  )
}

# `biome check --write`, with the same paths, formats the TypeScript and JavaScript.
lint_web() {
  # Without threads, that check takes constants for dynamic.
  clang-tidy-19 --quiet --checks=-bugprone-dynamic-static-initializers tools/bindings/web/module.cpp -- \
    -std=c++20 --target=wasm32-unknown-emscripten \
    --sysroot="$(em-config CACHE)/sysroot" -iwithsysroot/include/compat -fwasm-exceptions \
    -isystem build-web/dependencies/include -I. -I{tex_util,engine,ops,ops/model}/include
  (cd tools/bindings/web && node_modules/.bin/biome ci --colors off --error-on-warnings --config-path . . ../../../tests/web)
}

# Arguments go to compare.mjs, as in --only add. Without any, it times the 13 ops and two models.
bench_web() {
  local compare=(node tools/bench/peers/compare.mjs tools/bindings/web/dist) models=${TESSERA_SHARED_DIR:-}/models status=0
  [[ -d tools/bench/peers/node_modules ]] || npm install --silent --no-package-lock --prefix tools/bench/peers
  "${compare[@]}" "$@" || status=$?
  (($# == 0)) || return $status
  [[ -n ${TESSERA_SHARED_DIR:-} ]] || { echo "Skipped: the models need TESSERA_SHARED_DIR." && return $status; }
  "${compare[@]}" --model "$models/ultraface_rfb320/model.onnx" --input input=1x3x240x320 || status=$?
  "${compare[@]}" --model "$models/tcmonodepth_small/model.onnx" --input input=1x3x192x320 || status=$?
  return $status
}

# web [build | bench [ARGUMENT...] | ARGUMENT...]: the last go to `node --test`, as in --test-name-pattern=three.
web() {
  local site=$PWD/build-web/site status=0
  build_web
  [[ ${1:-} != build ]] || return 0
  install_packages chromium clang-tidy-19 ffmpeg libegl-mesa0 libgl1-mesa-dri libgles2
  if [[ ${1:-} == bench ]]; then
    bench_web "${@:2}"
    return
  fi
  lint_web
  rm -rf "$site"
  mkdir -p "$site"
  npm pack --silent --ignore-scripts --pack-destination "$site" ./tools/bindings/web
  npm install --silent --offline --no-save --prefix "$site" "$site"/tessera-*.tgz
  TESSERA_WEB_SITE=$site node --test --test-concurrency=1 --test-reporter=spec "$@" tests/web/*_test.js |
    tee build-web/tests.log || status=$?
  awk '/^[^ ]+ (pass|fail|cancelled|skipped) [0-9]+$/ { count[$2] = $3 }
    END { printf "%d skipped\n%d passed, %d failed\n", count["skipped"], count["pass"], count["fail"] + count["cancelled"] }' \
    build-web/tests.log
  return $status
}
