#!/usr/bin/env bats
# The shaders of the differential test as cubins, against NVIDIA's own Vulkan driver.

load ../e2e/helpers
load ../shaders/shaders
load gpu

setup() {
	common_setup
	needs_nvidia
	start_daemon
}

@test "each family of instructions gives what the Vulkan driver gives" {
	compare_instruction_families cuda
}

@test "the compute shaders of the GLSL manifest give what the Vulkan driver gives" {
	compare_glsl_manifest cuda
}

@test "a sample of the relaxed GLSL manifest gives what the Vulkan driver and piglit give" {
	compare_relaxed_manifest some cuda
}

@test "llama.cpp's matrix products, softmax and dequantization give what the Vulkan driver gives" {
	compare_llama_shaders cuda
}

@test "vertex and fragment shaders draw what the Vulkan driver draws" {
	each draw <<-END
		client/examples/triangle.vert client/examples/triangle.frag cuda
		tests/shaders/graphics/varyings.vert tests/shaders/graphics/varyings.frag cuda
		client/examples/triangle.vert tests/shaders/graphics/demote.frag cuda
	END
}
