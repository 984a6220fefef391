#!/usr/bin/env bats
# More of the Vulkan layer on RADV, also on a newer one, and under a real program.

load ../vulkan/helpers

setup() {
	vulkan_setup
	use_radv
}

@test "pipelines that only the driver tells apart share an entry, up to a limit" {
	twice "0 3 0" "3 0 0" divisors 3
	twice "3 17 0" "17 3 0" divisors 20
	passed_because "3 found but not used: the driver needed code that the entry lacks"
}

@test "another device, feature, setting or program has entries of its own" {
	through "0 1 0" vulkan-probe compute
	RADV_FORCE_FAMILY=vega10 through "0 1 0" vulkan-probe compute
	RADV_PERFTEST=cswave32 through "0 1 0" vulkan-probe compute
	through "0 1 0" vulkan-probe compute-with-all-features
	cp "$TOOLS/vulkan-probe" other
	through "0 1 0" ./other compute
	mv other vulkan-probe
	through "1 0 0" ./vulkan-probe compute
}

@test "a pipeline that the driver had in its own cache is stored whole" {
	check_entries_from_driver_cache
}

@test "on a newer RADV, libraries, inline modules and every kind of pipeline hit" {
	use_newer_radv
	use_validation
	# Debian 12's validation layer wrongly applies this rule to a library that has no fragment output.
	VK_LAYER_MESSAGE_ID_FILTER=VUID-VkGraphicsPipelineCreateInfo-renderPass-06054 twice "0 5 0" "5 0 0" libraries
	twice "1 1 0" "2 0 0" inline-module
	twice "1 5 0" "6 0 0" graphics
	twice "0 3 0" "3 0 0" divisors 3
	twice "0 1 1" "1 0 1" ray-tracing
}

@test "on a newer RADV, the program's own cache fills and is used" {
	use_newer_radv
	check_own_cache
}

@test "on a newer RADV, a pipeline that the driver had in its own cache is stored whole" {
	use_newer_radv
	check_entries_from_driver_cache
}

@test "vkcube draws the same on lavapipe with the layer and without" {
	use_lavapipe
	# This library takes the frames that lavapipe would send to the X server.
	cc -shared -fPIC -x c - -o frames.so <<'END'
#include <stdio.h>
unsigned xcb_put_image(void *connection, int format, int window, int context, int width, int height,
                       int x, int y, int pad, int depth, unsigned size, const void *pixels)
{
    FILE *file = fopen("frames", "a");
    fwrite(pixels, 1, size, file);
    return fclose(file);
}
END
	cube=(xvfb-run --auto-servernum env LD_PRELOAD="$PWD/frames.so" vkcube --c 5)
	"${cube[@]}" 3>&-
	mv frames plain
	through "0 0 1" "${cube[@]}" 3>&-
	cmp plain frames
	(($(od -An -v -tx4 -w4 plain | sort -u | wc -l) > 100))
}
