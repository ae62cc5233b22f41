#!/bin/bash
# Usage: reuse_object.sh BUILD_DIR COMPILER ARGUMENT...
# A compiler launcher. Compiling Tessera again as a subproject would take minutes, so its sources are only
# preprocessed, which shows that their includes are found, and their objects come from BUILD_DIR.
set -eu
build=$1
shift

previous=
for argument; do
  if [[ $previous == -o && $argument == subprojects/tessera/*.cpp.o ]]; then
    "$@" -E
    exec cp "$build/${argument#subprojects/tessera/}" "$argument"
  fi
  previous=$argument
done
exec "$@"
