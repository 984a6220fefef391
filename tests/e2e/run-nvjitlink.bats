#!/usr/bin/env bats
# The nvJitLink drop-in, beyond what all adapters do. nvJitLink needs no GPU.

load ../dropins/helpers

CUBIN=1 PTX=2 LTOIR=3 ANY=10

setup() {
	common_setup
	use_nvrtc
	use_compiler nvjitlink
	start_daemon
	PROBE=("$TOOLS/nvrtc-probe" library "$LIBRARY")
	KERNEL='__device__ int f(); extern "C" __global__ void k(int *p) { *p = f(); }'
	make_input k.ptx -rdc=true "$KERNEL"
	make_input f.ptx -rdc=true '__device__ int f() { return 1; }'
}

# make_input FILE OPTIONS SOURCE
make_input() { "$TOOLS/nvrtc-probe" library "$NVRTC" source '' <(echo "$3") compile "$2" save "$1" >/dev/null; }

@test "a hit gives nvJitLink's cubin and PTX, from LTO IR in memory and in files" {
	make_input k.lto -dlto "$KERNEL"
	make_input f.lto -dlto '__device__ int f() { return 1; }'
	inputs=(data "$LTOIR" k.lto file "$LTOIR" f.lto complete)
	steps=(link '-arch=sm_80 -lto' "${inputs[@]}" link '-arch=sm_80 -lto -ptx' "${inputs[@]}")
	same "0 2 0" "${PROBE[@]}" "${steps[@]}"
	same "2 0 0" "${PROBE[@]}" "${steps[@]}"
	grep -E '^LinkedCubin: 0, [0-9]{4}' through.out
	grep -E '^LinkedPtx: 0, [0-9]{3}' through.out
}

@test "each PTX input is a build, and those that hit are made up for when a later one misses" {
	make_input g.cubin '-rdc=true -arch=sm_80' '__global__ void g() {}'
	steps=(link -arch=sm_80 file "$ANY" k.ptx data "$PTX" f.ptx file "$CUBIN" g.cubin complete)
	same "0 4 0" "${PROBE[@]}" "${steps[@]}"
	same "4 0 0" "${PROBE[@]}" "${steps[@]}"

	make_input f.ptx -rdc=true '__device__ int f() { return 2; }'
	same "0 4 0" "${PROBE[@]}" "${steps[@]}"
	passed_because '1 found but not used: a call needed the real program'
}

@test "a file counts as it was when it was added" {
	steps=(shell 'cp k.ptx brief.ptx' link -arch=sm_80 file "$PTX" brief.ptx shell 'rm brief.ptx' data "$PTX" f.ptx complete)
	same "0 3 0" "${PROBE[@]}" "${steps[@]}"
	same "3 0 0" "${PROBE[@]}" "${steps[@]}"
	make_input f.ptx -rdc=true '__device__ int f() { return 2; }'
	same "0 3 0" "${PROBE[@]}" "${steps[@]}"
}

@test "an error comes from the call that nvJitLink gives it in, with its log" {
	printf '.version 7.0\n.target sm_50\nnonsense\n\0' >bad.ptx
	through "0 3 0" "${PROBE[@]}" link -arch=sm_80 data "$PTX" k.ptx data "$PTX" f.ptx complete
	same "0 1 2" "${PROBE[@]}" link -arch=sm_80 data "$PTX" k.ptx data "$PTX" bad.ptx complete
	printed "Parsing error near 'nonsense'"
	same "0 1 1" "${PROBE[@]}" link -arch=sm_80 data "$PTX" k.ptx complete
	printed 'Undefined reference'
}

@test "nvJitLink's versioned symbols are served" {
	version=$(nm -D "$LIBRARY" | grep -oP '__nvJitLinkCreate\K[_0-9]+' | tail -n 1)
	steps=(symbols "$version" link -arch=sm_80 data "$PTX" k.ptx file "$PTX" f.ptx complete)
	same "0 3 0" "${PROBE[@]}" "${steps[@]}"
	same "3 0 0" "${PROBE[@]}" "${steps[@]}"
	printed 'complete: 0'
}
