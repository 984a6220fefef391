list_overloads() {
	"$ROOT/tests/kernels/list-overloads" "$@" cl_khr_fp64 cl_khr_fp16 \
		cl_khr_{global,local}_int32_{base,extended}_atomics cl_khr_int64_{base,extended}_atomics
}

# link_overloads LIST TARGET N [OPTION...]: compiles a call of every Nth overload of the list.
link_overloads() {
	# Several calls share a kernel, since a kernel costs more than a call.
	awk -v every="$3" 'NR % every == 0' "$1" | "$ROOT/tests/kernels/generate-overloads" |
		paste -d ' ' - - - - - - - - | awk '
		BEGIN { print "#pragma OPENCL EXTENSION cl_khr_fp16 : enable" }
		{ print "kernel void k" NR "(global char *p) { event_t event = 0; " $0 " }" }' >overloads.cl
	jitcctl compile overloads.cl --target "$2" -o overloads.out --json "${@:4}" >overloads.json ||
		{ jq -r .log overloads.json | head -n 50; return 1; }
	[ "$(jq '.kernels | length' overloads.json)" = "$(grep -c ^kernel overloads.cl)" ]
}

# check_overloads TARGET N [OPTION...]: links every Nth overload of OpenCL C 1.2, with the extensions
# for double, half and atomics.
check_overloads() {
	[ -e overloads ] || list_overloads 1.2 >overloads
	[ "$(wc -l <overloads)" -gt 10000 ]
	link_overloads overloads "$@"
}

# check_later_overloads TARGET N [OPTION...]: does the same for those that 1.2 lacks, in OpenCL C 2.0,
# and in 3.0 with and without generic pointers. Only ROCm's libraries have the group functions.
check_later_overloads() {
	local variant version generic features=(__opencl_c_{fp64,int64,atomic_order_{acq_rel,seq_cst},atomic_scope_device})
	if jitcctl targets --json | jq -e ".targets[] | select(.name == \"$1\") | .builtins == \"ROCm\"" >/dev/null; then
		features+=(cl_khr_subgroups __opencl_c_work_group_collective_functions)
	fi
	[ -e overloads ] || list_overloads 1.2 >overloads

	for variant in {2.0,3.0}:__opencl_c_generic_address_space 3.0:; do
		IFS=: read -r version generic <<<"$variant"
		list_overloads "$version" "${features[@]}" ${generic:+"$generic"} | grep -vxFf overloads >later
		[ "$(wc -l <later)" -gt 250 ]
		link_overloads later "$@" --options "-cl-std=CL$version" --extensions \
			"${features[*]} $generic cl_khr_fp64 cl_khr_fp16 cl_khr_int64_base_atomics cl_khr_int64_extended_atomics"
	done
}
