# Small kernels told apart by a number, for the tests of where results are kept.

write_kernel() {
	[ -e "k$1.cl" ] ||
		echo "kernel void k$1(global int *p) { p[get_global_id(0)] = $1; }" >"k$1.cl"
}

# build N: cache_of kernel N.
build() { write_kernel "$1" && cache_of "k$1.cl"; }

# builds_as hit|miss N: expect_fresh of kernel N.
builds_as() { write_kernel "$2" && expect_fresh "$1" "k$2.cl"; }

doctor_says() { { jitcctl doctor || true; } | grep -F -- "$1"; }
