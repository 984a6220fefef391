#!/bin/bash
# The benchmarks of shaders.c, on the shaders of the GLSL manifest and on our larger test shaders.
set -euo pipefail
ours=$(realpath "$(dirname "$0")/../shaders/compute")
# shellcheck source=tests/bench/scratch.bash
. "$(dirname "$0")/scratch.bash"

mapfile -t files < <(awk -v corpus="$CORPUS" '{ print corpus "/" $2 }' "$CORPUS/glsl.tsv")
"$JITC_BUILD/tests/bench/shaders" "${files[@]}" "$ours"/{control_flow,floats,matrices,sampling}.comp
