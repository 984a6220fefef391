# check_overloads TARGET N [OPTION...]: compiles a call of every Nth overload of OpenCL C 1.2, with
# the extensions for double, half and atomics.
check_overloads() {
	[ -e overloads ] || "$BATS_TEST_DIRNAME/../kernels/generate-overloads" cl_khr_fp64 cl_khr_fp16 \
		cl_khr_{global,local}_int32_{base,extended}_atomics cl_khr_int64_{base,extended}_atomics >overloads
	[ "$(wc -l <overloads)" -gt 10000 ]

	# Several calls share a kernel, since a kernel costs more than a call.
	awk -v every="$2" 'NR % every == 0' overloads | paste -d ' ' - - - - - - - - | awk '
		BEGIN { print "#pragma OPENCL EXTENSION cl_khr_fp16 : enable" }
		{ print "kernel void k" NR "(global char *p) { event_t event = 0; " $0 " }" }' >overloads.cl
	jitcctl compile overloads.cl --target "$1" -o overloads.out --json "${@:3}" >overloads.json ||
		{ jq -r .log overloads.json | head -n 50; return 1; }
	[ "$(jq '.kernels | length' overloads.json)" = "$(grep -c ^kernel overloads.cl)" ]
}
