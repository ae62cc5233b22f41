#!/bin/bash
# Benchmarks of `tessera run` as a whole. docs/performance.md has the figures.
set -euo pipefail
export LC_ALL=C

usage() {
  cat >&2 <<'END'
usage: batch.sh TESSERA PART [FLAG...]
  TESSERA  the program, such as build/tools/cli/tessera
  PART     frames   raw 1080p frames through a transpose, pipe to pipe; needs only coreutils
           overlap  a folder of images, against its stages alone; needs ffmpeg and GNU time
           memory   peak memory for 1,000 and 10,000 images; needs ffmpeg and GNU time
           movie    a 1080p MP4 through an elementwise step, against ffmpeg alone; needs ffmpeg and GNU time
  FLAG     goes to tessera, such as --device 1
FRAMES, IMAGES and SIZES set the counts of frames, of images for overlap, and of sizes for memory.
CODEC sets the encoder for movie.
END
  exit 2
}

(($# >= 2)) || usage
tessera=$(realpath "$1")
part=$2
shift 2
flags=("$@")
turn=(--op "transpose=1,0,2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

now_ms() { echo $(($(date +%s%N) / 1000000)); }

frames() {
  local count=${FRAMES:-2000} format channels bytes start
  for format in rgb24 rgba; do
    channels=$([[ $format == rgba ]] && echo 4 || echo 3)
    bytes=$((1920 * 1080 * channels))
    local run=("$tessera" run - -o - --pixel-format "$format" "${flags[@]}")

    # A transpose changes the frames, and a second one brings them back.
    head -c $((3 * bytes)) /dev/urandom >sample
    "${run[@]}" --size 1920x1080 "${turn[@]}" <sample >turned 2>log || { tail log >&2; exit 1; }
    "${run[@]}" --size 1080x1920 "${turn[@]}" <turned >back 2>log
    if [[ $(cksum <sample) == "$(cksum <turned)" || $(cksum <sample) != "$(cksum <back)" ]]; then
      echo "$format: the frames are wrong" >&2
      exit 1
    fi

    start=$(now_ms)
    dd if=/dev/zero bs="$bytes" count="$count" iflag=fullblock status=none |
      "${run[@]}" --size 1920x1080 "${turn[@]}" --report report 2>log |
      dd of=/dev/null bs=1M 2>sink
    local elapsed=$(($(now_ms) - start))
    [[ $(tail -n 1 sink) == "$((count * bytes)) bytes"* ]] || { echo "$format: frames are missing" >&2; exit 1; }
    echo "$format: $((count * 1000 / elapsed)) frames/s over $count frames, start-up included"
    echo "  $(tail -n 1 report)"

    start=$(now_ms)
    dd if=/dev/zero bs="$bytes" count="$count" iflag=fullblock status=none | dd bs=1M status=none |
      dd of=/dev/null bs=1M status=none
    echo "  with dd in its place: $((count * 1000 / ($(now_ms) - start))) frames/s"
  done
}

# Runs a folder, and sets seconds, cpu_seconds and peak_kib.
timed_run() {
  rm -rf out
  command time -f '%e %U %S %M' -o measured "$tessera" run "$@" -o out "${flags[@]}" 2>log || { tail log >&2; exit 1; }
  read -r seconds cpu_seconds peak_kib < <(awk '{ print $1, $2 + $3, $4 }' measured)
}

overlap() {
  local count=${IMAGES:-300} steps=(in "${turn[@]}" --op blur=1 --format jpg)
  mkdir in
  ffmpeg -v error -nostdin -f lavfi -i testsrc2=s=1280x720,noise=alls=12:allf=t -frames "$count" -q 3 in/%05d.jpg
  "$tessera" run in/00001.jpg "${steps[@]:1}" -o warm.jpg "${flags[@]}" 2>log
  # With one job nothing overlaps, so the report has each stage's time alone.
  timed_run "${steps[@]}" --jobs 1 --report alone
  local serial_cpu=$cpu_seconds
  timed_run "${steps[@]}"
  head -n 1 log
  awk -F '[:,]' -v whole="$seconds" -v cpu="$serial_cpu" -v cores="$(nproc)" '
    { for (i = 1; i < NF; ++i) if ($i ~ /Ms"$/) sum[$i] += $(i + 1) / 1000 }
    END {
      gpu = sum["\"gpuMs\""]
      printf "%d images, alone: decode %.2f s, GPU %.2f s, encode %.2f s; %.2f s of CPU on %d cores\n",
        NR, sum["\"decodeMs\""], gpu, sum["\"encodeMs\""], cpu, cores
      bound = gpu > cpu / cores ? gpu : cpu / cores
      printf "whole: %.2f s, which is %.0f%% of the speed that %s allows\n",
        whole, 100 * bound / whole, (gpu > cpu / cores ? "the GPU stage" : "the CPU total")
    }' alone
}

memory() {
  local sizes=${SIZES:-100} count seeds=() names i copy
  for ((i = 0; i < sizes; ++i)); do seeds+=(-frames 1 -s "$((16 + i % 25))x$((16 + i / 25))" "seed$i.png"); done
  ffmpeg -v error -nostdin -f lavfi -i testsrc=s=64x64 "${seeds[@]}"
  mkdir in
  for count in 1000 10000; do
    for ((i = 0; i < sizes; ++i)); do
      names=()
      for ((copy = i; copy < count; copy += sizes)); do names+=("in/$copy.png"); done
      # shellcheck disable=SC2016 # For the inner shell.
      printf '%s\n' "${names[@]}" | xargs -n 500 sh -c 'tee "$@" <"$0" >/dev/null' "seed$i.png"
    done
    # Compiling shaders takes memory too, so both measured runs find them cached.
    ((count > 1000)) || timed_run in "${turn[@]}"
    timed_run in "${turn[@]}"
    echo "$count images of $sizes sizes: peak $peak_kib KiB, $seconds s"
  done
}

movie() {
  local count=${FRAMES:-240} codec=${CODEC:-libx264} length peak_kib alone
  for length in "$count" $((4 * count)); do
    ffmpeg -v error -nostdin -y -f lavfi -i testsrc2=s=1920x1080:r=30,noise=alls=6:allf=t -f lavfi -i sine \
      -frames:v "$length" -shortest -preset veryfast -pix_fmt yuv420p in.mp4
    ((length > count)) || "$tessera" run in.mp4 --op mul=0.99 -o warm.y4m "${flags[@]}" 2>log
    rm -f warm.y4m
    command time -f %e -o measured ffmpeg -v error -nostdin -y -i in.mp4 -c:a copy -c:v "$codec" alone.mp4 2>log
    alone=$(<measured)
    command time -f '%e %M' -o measured "$tessera" run in.mp4 --op mul=0.99 --codec "$codec" -o out.mp4 "${flags[@]}" 2>log
    read -r seconds peak_kib <measured
    awk -v n="$length" -v alone="$alone" -v whole="$seconds" -v peak="$peak_kib" 'BEGIN {
      printf "%d frames: ffmpeg %.1f/s, tessera %.1f/s, which is %.0f%%; peak %.0f MiB\n",
        n, n / alone, n / whole, 100 * alone / whole, peak / 1024 }'
  done
  head -n 1 log
}

case $part in
  frames | overlap | memory | movie) "$part" ;;
  *) usage ;;
esac
