# Small kernels told apart by a number, for the tests of where results are kept.

write_kernel() {
	[ -e "k$1.cl" ] ||
		echo "kernel void k$1(global int *p) { p[get_global_id(0)] = $1; }" >"k$1.cl"
}

# build N: compile kernel N to kN.elf, and print "hit" or "miss".
build() {
	write_kernel "$1"
	jitcctl compile "k$1.cl" --target gfx1030 -o "k$1.elf" --json | jq -r .cache
}

# builds_as hit|miss N: it does, and gives the bytes of a fresh compile.
builds_as() {
	[ "$(build "$2")" = "$1" ] || return
	jitcctl compile "k$2.cl" --target gfx1030 -o fresh.elf --no-cache >/dev/null
	cmp "k$2.elf" fresh.elf
}

doctor_says() { { jitcctl doctor || true; } | grep -F -- "$1"; }
