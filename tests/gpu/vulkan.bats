#!/usr/bin/env bats
# The Vulkan layer on NVIDIA's driver. The scenarios that run a pipeline check every value.

load ../vulkan/helpers
load gpu

setup() {
	vulkan_setup
	needs_nvidia
	use_nvidia
}

needs_scenario() {
	vulkan-probe "$1" || { [ $? = 77 ] && skip "the driver lacks an extension for $1"; }
}

@test "dispatches are right after a hit" {
	twice "0 2 0" "2 0 0" dispatch
}

@test "a picture is right after a hit" {
	twice "0 2 0" "2 0 0" draw
}

@test "a picture from pipeline libraries is right after a hit" {
	needs_scenario draw-linked
	twice "0 5 0" "5 0 0" draw-linked
}

@test "a ray-tracing pipeline is right after a hit" {
	needs_scenario trace
	twice "0 2 0" "2 0 0" trace
}

@test "after a hit the driver needs no compile, even if it had the pipeline in its own cache" {
	check_entries_from_driver_cache
}
