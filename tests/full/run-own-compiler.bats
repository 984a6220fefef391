#!/usr/bin/env bats
# jitcctl run --compiler=jitc in front of the compilers that are slow or have to be fetched.

load ../dropins/own_compiler

setup() {
	common_setup
	start_daemon
}

use() {
	use_compiler "$1"
	PROBE=("$TOOLS/nvrtc-probe" library "$LIBRARY")
}

# The place, size and kind of each argument that a launch gives, by kernel.
parameters() {
	llvm-readelf-22 --notes "$1" | awk '
		$(NF - 1) == ".offset:" || $(NF - 1) == ".size:" { place = place " " $NF }
		$(NF - 1) == ".value_kind:" { if ($NF !~ /^hidden/) list = list place " " $NF; place = "" }
		$(NF - 1) == ".symbol:" { print $NF list; list = "" }' | sort
}

serves_hiprtc() {
	use "$1"
	write_sampler
	steps=(header odd.h k.cu header odd.h odd.h source a/k.cu k.cu name 'outer::scale<float, 2>' compile --offload-arch=gfx906)
	"${PROBE[@]}" "${steps[@]}" save theirs.co >plain.out
	served "0 1 0" "${steps[@]}" save ours.co
	printed 'a/k.cu:2:2: warning: look'
	diff <(grep '^Bitcode' plain.out) <(grep '^Bitcode' through.out)
	diff <(readelf -h theirs.co | grep 'ABI\|Flags') <(readelf -h ours.co | grep 'ABI\|Flags')
	diff <(exported_symbols theirs.co) <(exported_symbols ours.co)
	diff <(parameters theirs.co) <(parameters ours.co)
	[ "$(parameters ours.co | grep -c by_value)" = 3 ]
	served "1 0 0" "${steps[@]/a\//bb/}"
	each_lowered_name_is_the_vendors '--gpu-architecture=gfx1030'

	left "0 0 1" 'rejects the source' source k.cu k.cu compile --offload-arch=gfx906
	printed "'odd.h' file not found"
}

@test "jitc's code object has the version, symbols, parameters and names of ROCm 5's hiprtc" { serves_hiprtc hiprtc-5; }
@test "jitc's code object has the version, symbols, parameters and names of ROCm 6's hiprtc" { serves_hiprtc hiprtc-6; }

@test "jitc compiles for hiprtc's current device, and leaves bitcode to it" {
	use hiprtc-6
	echo '__global__ void k() {}' >k.hip
	left "0 0 1" 'the target is unknown' source k.hip k.hip compile -cuid=0
	through "0 1 0" --compiler=jitc "${PROBE[@]}" source k.hip k.hip compile '--offload-arch=gfx906 -fgpu-rdc'
	passed_because 'relocatable code'
	grep -E '^Bitcode: 0, [0-9]{4}' through.out
	PROBE=("$TOOLS/nvrtc-probe" library "$TOOLS/libamdhip64-mock.so" library "$LIBRARY")
	MOCK_GPU=gfx90a:xnack- served "0 1 0" source k.hip k.hip compile '' save k.co
	llvm-readelf-22 --notes k.co | grep 'gfx90a:xnack-'
}

@test "a later NVRTC is served, unless the source would get the headers of jitcd's toolkit" {
	needs_cuda
	use nvrtc-13.3
	echo '__global__ void k() {}' >k.cu
	served "0 1 0" source k.cu k.cu compile -arch=sm_80
	echo '#include <cuda_fp16.h>' >k.cu
	left "0 0 1" 'headers may be of another CUDA' source k.cu k.cu compile -arch=sm_80
}

@test "the table of CuPy's operations has a thousand in NumPy, and its comparison sees more than rounding" {
	table() { /usr/bin/python3 "$ROOT/tests/gpu/cupy_operations.py" "$@"; }
	table save numpy right.npz
	run -0 table compare right.npz right.npz
	((${output%% *} >= 1000))
	/usr/bin/python3 - <<-'END'
		import numpy
		results = dict(numpy.load("right.npz"))
		results["float32: xp.exp(odd)"] *= numpy.float32(1 + 3e-7)
		results["float64: xp.exp(odd)"][1, 1] += 1e-12
		results["int64: a * b + a"][1, 1] += 1
		del results["bool: xp.tril(a)"]
		numpy.savez("wrong.npz", **results)
	END
	run -1 table compare right.npz wrong.npz
	[ "$(grep ^differs <<<"$output" | cut -d : -f 2 | sort | xargs)" = "bool float64 int64" ]
}
