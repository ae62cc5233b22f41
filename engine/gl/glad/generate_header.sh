#!/bin/sh
# Usage: generate_header.sh GLAD WORK_DIR HEADER GLAD_OPTION...
set -eu
glad=$1 work=$2 header=$3
shift 3

"$glad" --quiet --reproducible --merge --out-path "$work" "$@" c --header-only --alias
cp "$work"/include/glad/*.h "$header"
