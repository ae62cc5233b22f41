#!/bin/sh
# Usage: generate.sh GLAD WORK_DIR OUT_DIR GLAD_OPTION...
# Runs glad, and renames all that it gives linkage, so that a host's own glad can share a static link.
set -eu
glad=$1 work=$2 out=$3
shift 3

"$glad" --quiet --reproducible --merge --out-path "$work" "$@" c --mx
for file in include/glad/gl.h include/KHR/khrplatform.h src/gl.c; do
  sed -e 's/GladGLContext/TesseraGlFunctions/g' -e 's/gladLoad/tesseraLoad/g' \
    -e 's|<KHR/khrplatform.h>|<glad/khrplatform.h>|' "$work/$file" >"$out/${file##*/}"
done
