#!/usr/bin/env bats
# Every overload of OpenCL C, other than those for images, pipes and device-side enqueue, links for each
# kind of target, and gives the same values with each library.

load ../e2e/helpers
load ../kernels/overloads
load ../kernels/values

setup() { common_setup && start_daemon --compile-timeout 600; }

use_rocm_6() {
	command -v micromamba >/dev/null || skip "needs micromamba to install ROCm 6"
	"$ROOT/scripts/fetch-rocm-libs" "$JITC_BUILD/rocm-libs"
	ROCM_PATH=$JITC_BUILD/rocm-libs restart_daemon
	jitcctl targets --json | holds '.targets[] | select(.name == "gfx1100") | .builtins == "ROCm"'
}

check_all_overloads() {
	check_overloads "$1" 1 "${@:2}"
	check_later_overloads "$1" 1 "${@:2}"
}

# Vectors of three stand for the other widths.
check_values() {
	choose_values '^(?!.*(char|short|int|long|half|float|double|load|store)(2|4|8|16))'
	[ "$(grep -c ^FUNCTION values.cl)" -gt 2500 ]
	compare_values "$1"
}

@test "every overload links for the host" {
	check_all_overloads host
}

# Undefined functions are refused before ptxas, which would triple the time.
@test "every overload links for NVIDIA" {
	check_all_overloads sm_75 --emit assembly
}

@test "every overload links for AMD" {
	check_all_overloads gfx1030
}

@test "every overload links for AMD with libclc" {
	check_all_overloads gfx1100
}

@test "every overload links for AMD with ROCm 6" {
	use_rocm_6
	check_all_overloads gfx1100
}

@test "the builtins of Debian's ROCm give the host's values" {
	check_values gfx1030
}

@test "the builtins of libclc for AMD give the host's values" {
	check_values gfx1100
}

@test "the builtins of ROCm 6 give the host's values" {
	use_rocm_6
	check_facts gfx1100
	check_values gfx1100
}
