#!/usr/bin/env bats
# Every overload of OpenCL C 1.2, other than those for images, links for each kind of target.

load ../e2e/helpers
load ../kernels/overloads

setup() { common_setup && start_daemon; }

@test "every overload links for the host" {
	check_overloads host 1
}

# Undefined functions are refused before ptxas, which would triple the time.
@test "every overload links for NVIDIA" {
	check_overloads sm_75 1 --emit assembly
}

@test "every overload links for AMD" {
	check_overloads gfx1030 1
}
