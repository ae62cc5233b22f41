# shellcheck shell=bash
# The other implementations of GL and the other systems that `tools/dev` tests on. It sources this file.
# shellcheck disable=SC2154 # It also sets `cache` and the lists of packages.

# Exports TESSERA_ANGLE_DIR, if one of Debian's builds of Chromium still has ANGLE as libraries.
find_angle() {
  local folder=$cache/angle/usr/lib/chromium version
  [[ -z ${TESSERA_ANGLE_DIR:-} ]] || return 0
  if [[ ! -d $cache/angle ]] && command -v apt-get >/dev/null; then
    install_packages libxnvctrl0
    version=$(apt-cache madison chromium-common | awk '$3 + 0 <= 150 { print $3; exit }')
    [[ -n $version ]] || return 0
    mkdir -p "$cache"
    (cd "$cache" && apt-get download -qq "chromium-common=$version" && dpkg -x chromium-common_*.deb angle) || true
    rm -f "$cache"/chromium-common_*.deb
    [[ ! -e $folder/libEGL.so ]] || ln -s libEGL.so "$folder/libEGL.so.1"
  fi
  export TESSERA_ANGLE_DIR=$folder
}

# unpack_armhf FOLDER PACKAGE...: with all that they depend on, and without touching the system's own.
unpack_armhf() {
  local root=$1 state=$1.apt deb
  [[ ! -d $root ]] || return 0
  mkdir -p "$state"/{lists,archives}/partial "$root.part"
  local apt=(apt-get -qq -o APT::Architecture=armhf -o APT::Architectures=armhf -o Debug::NoLocking=1
    -o "Dir::State::Lists=$state/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$state")
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends "${@:2}"
  for deb in "$state"/archives/*.deb; do dpkg -x "$deb" "$root.part"; done
  rm -rf "$state"
  mv "$root.part" "$root"
}

core_programs=(engine ops embedding)

# cross_build FOLDER SUFFIX, with meson's cross file on stdin.
cross_build() {
  mkdir -p "$1"
  cat >"$1/cross.ini"
  configure "$1" --cross-file "$1/cross.ini" -Dwerror=true -Doptimization=1 -Dtools=false -Dimages=disabled \
    -Donnx=enabled -Dtflite=enabled -Dviewer=disabled
  local targets=("${core_programs[@]/#/tests/test_}")
  ninja -C "$1" "${targets[@]/%/$2}"
}

# run_side_by_side COMMAND...: each is a line for the shell. Prints what each printed, and fails if any did.
run_side_by_side() {
  # shellcheck disable=SC2016 # The inner shell expands it.
  printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" bash -c \
    'output=$(eval "$1" 2>&1); status=$?; printf "== %s\n%s\n" "$1" "$output"; exit $((status != 0))' -
}

# run_core_programs FOLDER SUFFIX FILTER [LAUNCHER]
run_core_programs() {
  local commands=() program shard
  for program in "${core_programs[@]}"; do
    for shard in 0/2 1/2; do commands+=("TESSERA_TEST_SHARD=$shard ${4:-} $1/tests/test_$program$2 '$3'"); done
  done
  run_side_by_side "${commands[@]}"
}

port_armhf() {
  local root=$cache/armhf
  local libraries=$root/usr/lib/arm-linux-gnueabihf
  install_packages "${build_packages[@]}" g++-arm-linux-gnueabihf qemu-user
  unpack_armhf "$root" catch2 libegl-dev libegl-mesa0 libflatbuffers-dev libfmt-dev libgl-dev libgl1-mesa-dri \
    libgles-dev libprotozero-dev librapidcheck-dev libx11-dev libxxhash-dev nlohmann-json3-dev
  cross_build build-armhf '' <<CROSS
[binaries]
c = ['ccache', 'arm-linux-gnueabihf-gcc']
cpp = ['ccache', 'arm-linux-gnueabihf-g++']
ar = 'arm-linux-gnueabihf-ar'
strip = 'arm-linux-gnueabihf-strip'
pkgconfig = 'pkg-config'
[properties]
sys_root = '$root'
pkg_config_libdir = '$libraries/pkgconfig:$root/usr/share/pkgconfig'
[built-in options]
cpp_args = ['-Wno-psabi', '-idirafter', '$root/usr/include']
cpp_link_args = ['-L$libraries', '-Wl,-rpath-link,$libraries']
[host_machine]
system = 'linux'
cpu_family = 'arm'
cpu = 'armv7'
endian = 'little'
CROSS
  ninja -C build-armhf tests/bindings/test_c tests/embedding/lib{shared,static}_plugin.so
  # From the host's cpuinfo LLVM would find no FPU, and pass floats to sqrtf in the wrong registers. This is armhf's
  # baseline, which has no NEON. With it, Mesa 22.3 ends one test of compute shaders in a bus error.
  mkdir -p "$root/proc"
  printf 'Features\t: vfpv3 vfpv4 idiva\n' >"$root/proc/cpuinfo"
  export QEMU_CPU=cortex-a15,neon=off QEMU_LD_PREFIX=$root TESSERA_TEST_EMULATOR=qemu-arm TESSERA_TEST_PROFILE=es32
  qemu-arm build-armhf/tests/bindings/test_c
  run_core_programs build-armhf '' '~[long]~[.]' qemu-arm
}

# Debian has none of the libraries for MinGW, but its headers of each can stand alone.
port_windows() {
  local root=$PWD/build-windows/dependencies name version flag
  install_packages "${build_packages[@]}" g++-mingw-w64-x86-64-posix wine wine64 xauth xvfb
  mkdir -p "$root/include"
  ln -sf /usr/include/{catch2,flatbuffers,fmt,protozero,xxhash.h} "$root/include"
  while read -r name flag; do
    version=$(pkg-config --modversion "$name")
    printf 'Name: %s\nDescription:\nVersion: %s\nCflags: -isystem %s %s\n' "$name" "$version" "$root/include" "$flag" \
      >"$root/$name.pc"
  done <<<$'fmt -DFMT_HEADER_ONLY\nlibxxhash -DXXH_INLINE_ALL\ncatch2'
  cross_build build-windows .exe <<CROSS
[binaries]
c = ['ccache', 'x86_64-w64-mingw32-gcc-posix']
cpp = ['ccache', 'x86_64-w64-mingw32-g++-posix']
ar = 'x86_64-w64-mingw32-ar'
strip = 'x86_64-w64-mingw32-strip'
pkgconfig = 'pkg-config'
[properties]
pkg_config_libdir = '$root'
needs_exe_wrapper = true
[built-in options]
cpp_args = ['-Wa,-mbig-obj', '-isystem', '$root/include']
cpp_link_args = ['-static']
[host_machine]
system = 'windows'
cpu_family = 'x86_64'
cpu = 'x86_64'
endian = 'little'
CROSS
  ninja -C build-windows libtessera-1.dll ops/model/libtessera-onnx-1.dll tools/bindings/c/libtessera-c-1.dll
  export WINEPREFIX=$cache/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' TESSERA_TEST_PROFILE=wgl
  # xvfb-run is a script for sh, which drops exported functions.
  xvfb-run -a bash -c "$(declare -p core_programs && declare -f run_core_programs run_side_by_side)
    wineboot --init; run_core_programs build-windows .exe '~[.]' wine"
}

# build_natively PROGRAM...
build_natively() {
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  configure build -Dwerror=true
  ninja -C build "$@"
}

port_mesa() {
  local root=$cache/mesa
  build_natively "${core_programs[@]/#/tests/test_}"
  [[ -d $root ]] || micromamba create --yes --quiet --prefix "$root" --channel conda-forge mesalib libegl libgl
  # It is built without OpenGL ES.
  export TESSERA_TEST_PROFILE=native-desktop
  run_core_programs build '' '~[.]~[needs-es]' "__EGL_VENDOR_LIBRARY_DIRS='$root/share/glvnd/egl_vendor.d' LD_LIBRARY_PATH='$root/lib'"
}

port_angle() {
  local commands=() profile program
  build_natively tests/test_ops tests/test_pretrained tests/model/test_conformance
  find_angle
  for program in test_ops test_pretrained 'model/test_conformance packed-auto'; do
    for profile in angle webgl; do
      commands+=("TESSERA_TEST_PROFILE=$profile tests/support/with_angle build/tests/$program")
    done
  done
  run_side_by_side "${commands[@]}"
}

port() {
  case ${1:-} in
  angle | armhf | mesa | windows) "port_$1" ;;
  *) usage >&2 && exit 2 ;;
  esac
  echo "The $1 port passed."
}
