#!/usr/bin/env bats
# OpenCL C's operators and builtins, held to piglit's expected values and to clang's declarations.

load helpers
load ../piglit/piglit
load ../kernels/overloads

setup() { common_setup && start_daemon; }

@test "piglit's execute tests pass on the host" {
	check_piglit
}

@test "a sample of the overloads links for each kind of target" {
	check_overloads host 61
	check_overloads sm_75 59 --emit assembly
	check_overloads gfx1030 53
}
