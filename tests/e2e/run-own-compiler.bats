#!/usr/bin/env bats
# jitcctl run --compiler=jitc in front of the real NVRTC, which needs no GPU.

load ../dropins/own_compiler

setup() {
	common_setup
	use_nvrtc
	needs_cuda
	start_daemon
	PROBE=("$TOOLS/nvrtc-probe" library "$NVRTC")
	mkdir a bb include
	kernel '*p = 1;'
}

# kernel BODY [TEXT BEFORE IT]
kernel() { printf '%s\nextern "C" __global__ void k(int *p) { %s }\n' "${2:-}" "$1" >k.cu; }

# in_directory NAME "HITS MISSES PASSED": leaves the PTX in NAME.ptx.
in_directory() { served "$2" source "$PWD/$1/k.cu" k.cu compile "-arch=compute_80 -Iinclude" save "$1.ptx"; }

# Each record of a kernel's parameter in a cubin has its place, offset and size.
parameters() {
	local section
	for section in $(readelf -SW "$1" 2>/dev/null | grep -o '\.nv\.info\.[^ ]*' | sort); do
		echo "$section"
		readelf -x "$section" "$1" | cut -c 14-48 | tr -d ' \n' | grep -oE '04170c00.{24}' | cut -c 17-24,29-32 | sort
	done
}

@test "jitc's cubin has the symbols, parameters and lowered names of NVRTC's, and comes with PTX and a log" {
	write_sampler
	steps=(header odd.h odd.h source k.cu k.cu name 'outer::scale<float, 2>' compile -arch=sm_80)
	"${PROBE[@]}" "${steps[@]}" save theirs.cubin >plain.out
	served "0 1 0" "${steps[@]}" save ours.cubin
	printed 'k.cu:2:2: warning: look'
	grep -E '^PTX: 0, [0-9]{4} ' through.out
	diff <(grep 'IR: ' plain.out) <(grep 'IR: ' through.out)
	run ! cmp ours.cubin theirs.cubin
	run ! grep -q '\.entry' ours.cubin
	diff <(exported_symbols theirs.cubin) <(exported_symbols ours.cubin)
	diff <(parameters theirs.cubin) <(parameters ours.cubin)
	[ "$(parameters ours.cubin | wc -l)" = 12 ]

	mv through.out cold.out
	served "1 0 0" "${steps[@]}"
	diff cold.out through.out
	each_lowered_name_is_the_vendors '--gpu-architecture compute_80'
	printed 'CUBIN: 0, 0 bytes'
}

@test "an option keeps its quotes and backslashes, and a program needs no name or architecture" {
	kernel 'static_assert(sizeof(S) == 4 && S[1] == 34 && S[2] == 92, "");'
	served "0 1 0" source '' k.cu compile '-DS="a\"\\"' save k.ptx
	grep -a '^.target sm_75' k.ptx
}

@test "a program hits in a new directory, whose name is in its log" {
	echo '#define N 4' >include/n.h
	kernel '*p = N;' $'#include "n.h"\n#warning look'
	in_directory a "0 1 0"
	in_directory bb "1 0 0"
	printed "$PWD/bb/k.cu:2:2: warning: look"

	echo '#define N 77' >bb/n.h
	in_directory bb "0 1 0"
	grep -aw 77 bb.ptx
	in_directory a "1 0 0"
	served "0 1 0" source bb/k.cu k.cu compile '-Iinclude -no-source-include' save k.ptx
	run ! grep -aw 77 k.ptx
	rm include/n.h
	in_directory bb "1 0 0"
}

@test "a program that uses its own path gets the true one" {
	echo '#define SIZE sizeof(__FILE__)' >include/n.h
	kernel '*p = SIZE;' '#include "n.h"'
	in_directory a "0 1 0"
	in_directory bb "0 1 0"
	grep -aw $((${#PWD} + 9)) bb.ptx

	kernel 'printf("%s", __builtin_FILE());'
	in_directory a "0 1 0"
	grep -aF "$(printf '%s' "$PWD/a/k.cu" | od -An -tu1 -w999 | xargs | sed 's/ /, /g')" a.ptx
}

@test "an in-memory header comes before a file beside its includer, as in NVRTC" {
	echo '#include "n.h"' >include/outer.h
	echo '#define N 4' >include/n.h
	echo '#define N 5' >five.h
	kernel '*p = N;' '#include <outer.h>'
	left "0 1 0" 'name of an in-memory header' header n.h five.h source k.cu k.cu compile -Iinclude
	kernel '*p = N;' '#include <x/outer.h>'
	headers=(header x/outer.h include/outer.h header x/n.h include/n.h header n.h five.h)
	left "0 1 0" 'name of an in-memory header' "${headers[@]}" source k.cu k.cu compile ''
}

@test "what jitc cannot make is left to NVRTC, through the cache" {
	steps=(source k.cu k.cu compile)
	left "0 1 0" 'relocatable code' "${steps[@]}" -rdc=true
	left "1 0 0" 'relocatable code' "${steps[@]}" -rdc=true
	left "0 1 0" 'no architecture\|an option or the target' "${steps[@]}" -arch=compute_100f
	NVRTC_APPEND_FLAGS=-DX left "0 1 0" 'a variable gives options' "${steps[@]}" ''
	through "0 2 0" --compiler=jitc "${PROBE[@]}" "${steps[@]}" -dlto "${steps[@]}" --optix-ir
	passed_because 'no LTO IR'
	passed_because 'no OptiX IR'
	served "1 1 0" "${steps[@]}" '-rdc=false -pch --pch-dir=a' "${steps[@]}" '-rdc=false -pch --pch-dir=bb'
}

@test "a failure has NVRTC's own log, and jitc does not try it again" {
	steps=(source k.cu k.cu compile)
	left "0 0 1" 'an option or the target: .*-nonsense' "${steps[@]}" -nonsense
	kernel 'nonsense;'
	left "0 0 1" 'rejects the source' "${steps[@]}" ''
	printed 'identifier "nonsense" is undefined'

	restart_daemon
	left "0 0 1" 'an option or the target: .*-nonsense' "${steps[@]}" -nonsense
	left "0 0 1" 'rejects the source' "${steps[@]}" ''
	counter_is compiles 1
}

@test "a crash of jitc's compiler is met once" {
	kernel '*p = 1;' '#pragma clang __debug crash'
	left "0 1 0" 'crashed' source k.cu k.cu compile ''
	crashes=$(counter failures)
	((crashes > 0))
	left "0 0 1" 'an option' source k.cu k.cu compile -nonsense
	restart_daemon
	left "1 0 0" 'crashed' source k.cu k.cu compile ''
	counter_is failures "$crashes"
}

@test "calls that jitc cannot answer go to the real program" {
	steps=(source k.cu k.cu compile '' misuse)
	"${PROBE[@]}" "${steps[@]}" | grep -A 9 '^no room' >plain.out
	through "0 1 1" --compiler=jitc "${PROBE[@]}" "${steps[@]}"
	passed_because "1 left to the driver's compiler: a call needed the real program"
	grep -A 9 '^no room' through.out | diff plain.out -
}

@test "without a daemon NVRTC compiles" {
	stop_daemon
	left "0 0 1" 'the daemon is unavailable' source k.cu k.cu compile -arch=sm_80
}

@test "code for an older NVRTC has no newer PTX, cubin or headers" {
	as() { jitcctl compile k.cu --target sm_80 -o out "${@:2}" -- --as-nvrtc="$1"; }
	kernel '*p = __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__;'
	as 12.1 --emit assembly
	grep -w 1201 out
	grep '^.version 8.1' out
	run ! as 12.1
	[[ $output == *"the cubin would be of another CUDA than the program's 12.1"* ]]
	run ! as 11.8 --emit assembly
	as 99.0
	kernel '' '#include <cuda_fp16.h>'
	run ! as 99.0
	[[ $output == *"the headers may be of another CUDA"* ]]
}

@test "cuda-dir may name the folder of CUDA 12's wheels" {
	mkdir -p nvidia/{nvjitlink/lib,cuda_nvcc}
	ln -s "$("$DROPINS/find-compiler" nvjitlink)" nvidia/nvjitlink/lib/libnvJitLink.so.12
	ln -s "$CUDA/nvvm" nvidia/cuda_nvcc
	restart_daemon --cuda-dir "$PWD/nvidia"
	kernel '*p = tgamma((double)*p);'
	served "0 1 0" source k.cu k.cu compile -arch=sm_80
}
