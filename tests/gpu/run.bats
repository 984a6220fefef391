#!/usr/bin/env bats
# jitcctl run with NVIDIA's driver: the Python frameworks, and its OpenCL.

load ../dropins/helpers
load gpu

setup() {
	common_setup
	needs_nvidia
	start_daemon
	export CUDA_CACHE_PATH=$SCRATCH/own/driver CUPY_CACHE_DIR=$SCRATCH/own/cupy USE_PYTORCH_KERNEL_CACHE=0
}

forget() { rm -rf "$SCRATCH/own"; }

# framework MODULE SCRIPT
framework() {
	python3 -c "import $1" || skip "$1 is not installed"
	cold_then_warm python3 "$DROPINS/$2"

	# Each process gets empty caches of its own, as on eight nodes.
	jitcctl purge --all
	# shellcheck disable=SC2016 # the inner shell expands it
	together 8 sh -c 'CUPY_CACHE_DIR=$PWD/$$.cupy CUDA_CACHE_PATH=$PWD/$$.driver exec python3 "$0"' "$DROPINS/$2"
	read -r hits misses passed < <(tally ./?.err)
	echo "# eight at once: $hits hits, $misses misses, $passed passed through" >&3
	((misses == BUILDS && passed == 0))
	for output in ./?.out; do diff plain.out "$output"; done
}

use_nvidia_opencl() {
	export PIGLIT_CL_PLATFORM=NVIDIA
	PROBE=$TOOLS/opencl-probe
	"$PROBE" || skip "NVIDIA's OpenCL driver is not in /etc/OpenCL/vendors"
	printf '#include "n.h"\n#warning a warning\nkernel void k(global int *p) { p[get_global_id(0)] = N; }\n' >k.cl
	echo '#define N 1' >n.h
}

@test "CuPy compiles each kernel once" { framework cupy with_cupy.py; }

@test "a CuPy program of a hundred kernels compiles nothing on its second start" {
	python3 -c "import cupy" || skip "cupy is not installed"
	CUPY_ACCELERATORS=cub cold_then_warm python3 "$DROPINS/with_cupy_many.py"
	((BUILDS >= 80))
}

@test "PyTorch compiles each kernel once" { framework torch with_torch.py; }
@test "cuda-bindings compiles each kernel once" { framework cuda.bindings with_cuda_bindings.py; }

@test "the layer answers as NVIDIA's driver does, and notices a header" {
	use_nvidia_opencl
	export CUDA_CACHE_DISABLE=1
	steps=(callbacks source k.cl build '-I . -cl-kernel-arg-info' describe build '-I .' describe launch release
		source k.cl compile '-I .' describe link '' describe launch)
	same "0 4 0" "$PROBE" "${steps[@]}"
	same "4 0 0" "$PROBE" "${steps[@]}"
	echo '#define N 2' >n.h
	same "0 4 0" "$PROBE" "${steps[@]}"
	printed 'results: 2 2 2 2'
}

@test "the driver's own cache does not hide a header from the layer" {
	use_nvidia_opencl
	steps=(source k.cl build '-I .' launch)
	"$PROBE" "${steps[@]}"
	jitcctl run --summary -- "$PROBE" "${steps[@]}" 2>&1 | sed -n 's/^jitc:/#/p' >&3
	echo '#define N 2' >n.h
	forget
	through "0 1 0" "$PROBE" "${steps[@]}"
	printed 'results: 2 2 2 2'
	through "1 0 0" "$PROBE" "${steps[@]}"
}

@test "--compiler=jitc builds for NVIDIA's driver, and leaves images to it" {
	use_nvidia_opencl
	through "0 1 0" --compiler=jitc "$PROBE" source k.cl build '-I .' describe launch
	printed 'results: 1 1 1 1'
	[ "$(counter compiles)" = 1 ]

	echo 'kernel void k(read_only image2d_t i, global int *p) { *p = get_image_width(i); }' >image.cl
	through "0 1 0" --compiler=jitc "$PROBE" source image.cl build ''
	passed_because 'jitc rejects the source'
}

@test "with --compiler=jitc, piglit passes wherever it passes without" {
	use_nvidia_opencl
	jitcctl run --summary --compiler=jitc -- "$DROPINS/piglit-results" '^piglit/' >ours 2>ours.err
	sed -n 's/^jitc:/#/p' ours.err >&3
	read -r _ misses _ < <(tally ours.err)
	((misses > 500))

	# Making a context is slow, so the driver is asked only about what did not pass in full.
	grep -Ev $'\t0\t(pass ?)+$' ours >doubtful
	"$DROPINS/piglit-results" "^($(cut -f 1 doubtful | paste -s -d '|'))\$" >driver
	echo "# of $(wc -l <ours) files, $(wc -l <doubtful) do not pass in full" >&3
	paste driver doubtful | awk -F '\t' '{
		count = split($3, theirs, " "); split($6, ours, " ")
		for (i = 1; i <= count; i++)
			if (theirs[i] == "pass" && ours[i] != "pass") { print; worse++; break }
	} END { exit worse > 0 }'
}
