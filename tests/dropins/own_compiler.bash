# What the tests of --compiler=jitc for NVRTC and hiprtc share.

# shellcheck source=tests/dropins/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/helpers.bash"

# served "HITS MISSES PASSED" STEP...: jitc's compiler answers every compile of the probe.
served() {
	through "$1" --compiler=jitc "${PROBE[@]}" "${@:2}"
	! grep 'left to' through.err
}

# left "HITS MISSES PASSED" REASON STEP...: the vendor's compiler answers, as it does without jitc.
left() {
	through "$1" --compiler=jitc "${PROBE[@]}" "${@:3}"
	grep "1 left to the driver's compiler: .*$2" through.err || { cat through.err && false; }
	"${PROBE[@]}" "${@:3}" >plain.out
	diff <(without_temporary_names <plain.out) <(without_temporary_names <through.out)
}

# A source with each kind of symbol and parameter, and an expression for each that needs one.
write_sampler() {
	echo 'struct Odd { char c; double d; short s[3]; };' >odd.h
	cat >k.cu <<-'END'
		#include "odd.h"
		#warning look
		__device__ int counter;
		namespace outer {
		__constant__ float table[4];
		template <class T, int N> __global__ void scale(T *p, Odd o, char c) { *p = table[N] + o.d + c; }
		}
		extern "C" __global__ void plain(bool b, float4 v, long long n, const int *p) { counter = b + v.w + n + *p; }
		__global__ void mangled(short s, Odd o) { counter = s + o.c; }
	END
}

# each_lowered_name_is_the_vendors OPTIONS
each_lowered_name_is_the_vendors() {
	local expression steps=(header odd.h odd.h)
	for expression in 'outer::scale<float, 2>' '&outer::table' mangled; do
		steps+=(source k.cu k.cu name "$expression" compile "$1")
	done
	served "0 3 0" "${steps[@]}"
	diff <("${PROBE[@]}" "${steps[@]}" | grep -A 1 '^lowered') <(grep -A 1 '^lowered' through.out)
	printed _ZN5outer5scaleIfLi2EEEvPT_3Oddc
}

# exported_symbols FILE: the kind and name of each, and the size of a variable. hiprtc's own
# helpers are left out.
exported_symbols() {
	readelf -sW "$1" 2>/dev/null | awk '($4 == "FUNC" || $4 == "OBJECT") && $NF !~ /^\.|__hip_cuid|__hiprtc_|__amdgcn_name_expr/ {
		print $4, $NF, $4 == "OBJECT" ? $3 : "" }' | sort -u
}
