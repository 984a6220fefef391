#!/bin/bash
# The benchmarks of shaders.c, on the shaders of the GLSL manifest and on our larger test shaders.
set -euo pipefail
ours=$(realpath "$(dirname "$0")/../shaders/compute")
scratch=$(mktemp -d /tmp/jitc-bench.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export JITC_SOCKET=$scratch/socket JITC_CACHE_DIR=$scratch/cache JITC_AUTOSTART=0
export XDG_CONFIG_HOME=$scratch PATH=$JITC_BUILD/bin:$PATH
mkdir jitc
touch jitc/jitcd.conf

mapfile -t files < <(awk -v corpus="$CORPUS" '{ print corpus "/" $2 }' "$CORPUS/glsl.tsv")
"$JITC_BUILD/tests/bench/shaders" "${files[@]}" "$ours"/{control_flow,floats,matrices,sampling}.comp
