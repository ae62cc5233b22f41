#!/bin/bash
# Usage: install_test.sh pkg-config|cmake|wrap SOURCE_DIR BUILD_DIR COMPILER...
# Builds and runs consumer/ away from the checkout, in one of the ways that users get Tessera.
set -euo pipefail
way=$1 source=$2 build=$3
compiler=("${@:4}")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$source/tests/embedding/consumer" "$work"
cd "$work/consumer"

refuse() {
  if grep "$2"; then
    echo "$1" >&2
    exit 1
  fi
}

install_tessera() {
  meson install -C "$build" --no-rebuild --quiet --destdir "$work/root"
  PKG_CONFIG_PATH=$(dirname "$(find "$work/root" -name tessera.pc)")
  export PKG_CONFIG_PATH
  lib=$(dirname "$PKG_CONFIG_PATH")
}

check_libraries() {
  readelf --dynamic "$lib/libtessera.so" | grep -F '[libtessera.so.1]'
  readelf --dynamic "$lib/libtessera.so" | refuse 'the core links to a window system or to GL' 'libEGL\|libGL\|libX11'
  nm --dynamic --defined-only "$lib"/libtessera*.so | grep -v ' T tessera_' |
    refuse 'foreign symbols are exported' ' [A-Za-z] \(_ZNK\?St\|[^_]\)'
  nm --dynamic --defined-only "$lib/libtessera.so" | refuse 'private symbols are exported' '7tessera\(2gl\|4glsl\)'
}

with_pkg_config() {
  install_tessera
  check_libraries
  local packages=(tessera-io) defines=(-DWITH_IO) flags
  if pkg-config --exists tessera-onnx; then packages+=(tessera-onnx) defines+=(-DWITH_ONNX); fi
  read -ra flags < <(pkg-config --cflags --libs "${packages[@]}")
  "${compiler[@]}" -std=c++20 "${defines[@]}" main.cpp "${flags[@]}" -o shared
  LD_LIBRARY_PATH=$lib ./shared
  if pkg-config --exists tessera-c; then
    read -ra flags < <(pkg-config --cflags --libs tessera-c)
    printf '#include <tessera/tessera.h>\nint main(void) { return !tessera_engine_headless(NULL); }\n' >main.c
    cc -std=c99 -Wall -Wextra -Wpedantic -Werror main.c "${flags[@]}" -Wl,-rpath-link,"$lib" -o from_c
    LD_LIBRARY_PATH=$lib ./from_c
  fi

  # All of the static library, beside a glad of the program's own.
  rm "$lib"/libtessera*.so*
  glad --quiet --reproducible --api gl:core=3.3 --extensions '' --out-path glad c --mx
  read -ra flags < <(pkg-config --static --cflags --libs tessera)
  "${compiler[@]}" -std=c++20 -DWITH_GLAD -Iglad/include main.cpp glad/src/gl.c -o static \
    -Wl,--whole-archive "$lib/libtessera.a" -Wl,--no-whole-archive "${flags[@]}" -lEGL
  ./static
}

with_cmake() {
  install_tessera
  for static in OFF ON; do
    CXX="${compiler[*]}" cmake -G Ninja -B build -Dtessera_DIR="$lib/cmake/tessera" -Dtessera_USE_STATIC_LIBS=$static
    cmake --build build
    LD_LIBRARY_PATH=$lib build/consumer
  done
  readelf --dynamic build/consumer | refuse 'the static build needs a shared Tessera' libtessera
}

with_wrap() {
  git init --quiet "$work/tessera"
  local git=(git --git-dir="$work/tessera/.git" --work-tree="$source" -c user.name=test -c user.email=)
  "${git[@]}" -C "$source" add --all
  "${git[@]}" commit --quiet --no-gpg-sign --message 'The working tree'
  mkdir subprojects
  cat >subprojects/tessera.wrap <<END
[wrap-git]
url = file://$work/tessera
revision = HEAD

[provide]
dependency_names = tessera, tessera-io, tessera-onnx
END
  CXX="$source/tests/embedding/reuse_object.sh $build ${compiler[*]}" \
    meson setup build --force-fallback-for=tessera -Dtessera:images="$TESSERA_IMAGES" -Dtessera:onnx=disabled
  ninja -C build consumer
  build/consumer
}

"with_${way/-/_}"
