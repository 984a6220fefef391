#!/usr/bin/env bats
# Real programs that NVRTC compiles, and all that it has built in. PROGRAMS_EVERY=1 takes every
# program rather than a sample.

load ../e2e/helpers
load cuda-programs

setup() {
	common_setup
	needs_cuda
	export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$JITC_BUILD/lib/jitc/python
	start_daemon
}

script() { /usr/bin/python3 "$ROOT/tests/cuda/$1.py" "${@:2}"; }

# all_compile EVERY LEAST: jitc refuses none of the sample that NVRTC takes, and builds that many.
all_compile() {
	local sample
	mapfile -t sample < <(find programs -name '*.cu' | sort | awk "NR % ${PROGRAMS_EVERY:-$1} == 0")
	run -0 script compile_programs "${sample[@]}"
	[ "${lines[-1]%% *}" -ge "$2" ]
}

@test "every device function of CUDA's headers is declared, and links" {
	run -0 script device_functions 90
	[ "${lines[-1]%% *}" -gt 1900 ]
}

@test "HIP's prelude has the device functions of hiprtc" {
	run -0 script hip_functions "$("$ROOT/tests/dropins/find-compiler" hiprtc-6)"
	[ "${lines[-1]%% *}" -gt 600 ]
}

@test "textures and surfaces give NVRTC's instructions" {
	run -0 script same_instructions
	[ "${lines[-1]%% *}" -gt 700 ]
}

@test "CuPy's programs compile" {
	generate cupy
	all_compile 10 25
}

@test "Warp's programs compile" {
	"$ROOT/scripts/fetch-conda" "$CORPUS/warp" --no-deps 'warp-lang=1.17.0=cpu_py312*'
	PYTHONPATH=$CORPUS/warp/lib/python3.12/site-packages generate warp
	all_compile 12 2
}
