# The builtins' values on AMD's targets, against those on the host. No AMD GPU is at hand, so the host
# runs AMD's optimized IR, with amdgcn.cl in place of the instructions that LLVM has no plain form of.

KERNELS=$ROOT/tests/kernels

# record_values FILE ARGUMENT...: launches the kernel of harness.cl, and saves its results.
record_values() {
	jitcctl launch --kernel run --global 1 --arg "ulong:zeros:$(sed -n 's|^// size ||p' values.cl)" \
		--arg 0 --save "out=$1" "${@:2}" >/dev/null
}

# choose_values PATTERN: the overloads to compare are those whose lines in list-overloads match it.
# The first filter drops what has no one right value, or needs more than one work-item.
choose_values() {
	"$KERNELS/list-overloads" 1.2 cl_khr_fp64 cl_khr_fp16 |
		grep -Pv '^(get_|atom|async|prefetch|wait_|barrier|.*mem_fence|native_|half_|fast_|nan\t|mad\t|m..24\t|mix|smoothstep|cross|dot|clamp|m(in|ax)\t(half|float|double))|__(global|local|constant)' |
		grep -P "$1" | "$KERNELS/generate-values" >values.cl
	record_values host.values values.cl -- -I "$KERNELS" -w
}

# bring_to_host TARGET FILE [OPTION...]: makes amd.o and amdgcn.o, which link to a program for the host.
bring_to_host() {
	jitcctl compile "$2" --target "$1" --emit optimized-ir -o amd.txt -- "${@:3}"
	sed -E '
		/^target /d
		/^attributes/ s/\{.*\}/{ nounwind }/
		/^define internal/ s/#[0-9]+ \{/noinline {/
		s/amdgpu_kernel/ptx_kernel/
		s/ fastcc//
		s/,? addrspace\(5\)//g
		s/\.p5/.p0/g
		s/@llvm\.ldexp\.(v[0-9]+f16)/@amdgcn.ldexp.\1/
		:name
		s/@(llvm\.)?(amdgcn[a-z0-9_]*)\./@\2_/
		t name' amd.txt >amd.ll
	jitcctl compile amd.ll --target host --emit object -o amd.o
	jitcctl compile "$KERNELS/amdgcn.cl" --target host --emit object -o amdgcn.o
}

# compare_values TARGET: its results are the host's.
compare_values() {
	bring_to_host "$1" values.cl -I "$KERNELS" -w
	record_values amd.values --link amd.o amdgcn.o
	jitcctl launch values.cl --global 1 --arg @host.values --arg @amd.values -- -I "$KERNELS" -w -DCOMPARE |
		diff /dev/null -
}

# check_facts TARGET: each line of facts.txt is true, where the optimizer knows the arguments.
check_facts() {
	grep -v '^#' "$KERNELS/facts.txt" | grep . >facts
	awk 'BEGIN { print "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k(global int *holds) {" }
		{ print "{ int i; double d; half h[4] = { 7, 7, 7, 7 }; *holds++ = (" $0 "); }" }
		END { print "}" }' facts >facts.cl
	local program=(facts.cl)
	if [ "$1" != host ]; then
		bring_to_host "$1" facts.cl -w
		program=(--link amd.o amdgcn.o)
	fi
	jitcctl launch "${program[@]}" --global 1 --arg "int:zeros:$(wc -l <facts)" --json |
		jq '.buffers[][]' | paste - facts | grep -v ^1 | diff /dev/null -
}
