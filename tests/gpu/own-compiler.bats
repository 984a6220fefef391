#!/usr/bin/env bats
# CuPy under jitcctl run --compiler=jitc, against CuPy with NVRTC.

load ../dropins/helpers
load gpu

OPERATIONS=$BATS_TEST_DIRNAME/cupy_operations.py

setup() {
	common_setup
	needs_nvidia
	python3 -c "import cupy" || skip "cupy is not installed"
	start_daemon
	export CUDA_CACHE_DISABLE=1
}

# served NAME COMMAND...: with CuPy's cache empty, at most 5% of the builds are left to NVRTC.
served() {
	local hits misses passed left
	CUPY_CACHE_DIR=$PWD/$1.cupy jitcctl run --summary --compiler=jitc -- "${@:2}" >"$1.out" 2>"$1.err" ||
		{ cat "$1.err" && false; }
	sed -n "s/^jitc:/# $1:/p" "$1.err" >&3
	read -r hits misses passed < <(tally "$1.err")
	left=$(tr -d , <"$1.err" | awk '/^jitc: [0-9]+ left to/ { n += $2 } END { print n + 0 }')
	((hits + misses > 0 && 20 * left <= hits + misses + passed))
}

@test "a thousand operations of CuPy give NVRTC's results" {
	CUPY_CACHE_DIR=$PWD/plain.cupy python3 "$OPERATIONS" save cupy nvrtc.npz
	served cold python3 "$OPERATIONS" save cupy jitc.npz
	run -0 python3 "$OPERATIONS" compare nvrtc.npz jitc.npz
	echo "# $output" >&3
	((${output%% *} >= 1000))
}

@test "a CuPy program of a hundred kernels is compiled by jitc, and not again on its second start" {
	export CUPY_ACCELERATORS=cub
	served cold python3 "$DROPINS/with_cupy_many.py"
	served warm python3 "$DROPINS/with_cupy_many.py"
	diff cold.out warm.out
	[[ $(tally warm.err) == *" 0 0" ]]
}
