#!/bin/bash
# The benchmark of cuda.c.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
cupy=$(realpath -m "${CORPUS:-$root/build/corpus}/cupy")
if [ ! -e /usr/local/cuda/lib64/libnvrtc.so ]; then
	echo "CUDA misses: skipped, as there is no CUDA toolkit in /usr/local/cuda"
	exit
fi
"$root/scripts/fetch-conda" "$cupy" python=3.12 cupy-core=14.0

# shellcheck source=tests/bench/scratch.bash
. "$(dirname "$0")/scratch.bash"

CUDA_CACHE_PATH=$scratch/nvidia "$JITC_BUILD/tests/bench/cuda" \
	"$cupy/lib/python3.12/site-packages/cupy/_core/include"
