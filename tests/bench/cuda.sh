#!/bin/bash
# The benchmark of cuda.c.
set -euo pipefail
# shellcheck source=tests/bench/scratch.bash
. "$(dirname "$0")/scratch.bash"

CUDA_CACHE_PATH=$scratch/nvidia "$JITC_BUILD/tests/bench/cuda"
