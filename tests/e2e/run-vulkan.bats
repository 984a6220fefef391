#!/usr/bin/env bats
# The Vulkan layer, on RADV without a GPU and on lavapipe.
# shellcheck disable=SC2016,SC2030,SC2031 # scripts for other shells; each test is a subshell

load ../vulkan/helpers

setup() {
	vulkan_setup
	use_radv
}

@test "compute and graphics pipelines hit, and the validation layer is silent" {
	use_validation
	twice "0 3 0" "3 0 0" compute 3
	twice "1 5 0" "6 0 0" graphics
	twice "0 2 0" "2 0 0" version-1.0
	[ "$(jitcctl list --target vulkan | grep -c 'vulkan-probe: graphics')" = 6 ]

	VK_LOADER_DEBUG=layer jitcctl run -- vulkan-probe compute 2>&1 | sed -n '/vkCreateDevice layer callstack/,$p' >stack
	[ "$(grep -oE 'VK_LAYER_(JITC|KHRONOS)' stack | xargs)" = "VK_LAYER_JITC VK_LAYER_KHRONOS" ]
}

@test "a batch with a derivative is an entry for each pipeline, which needs no compile" {
	use_validation
	twice "0 2 2" "2 0 2" batch-without-compile
	printed "early return: compile required, none none none"
	passed_because "the call asked not to compile"
	same "2 1 0" vulkan-probe batch
	through "6 0 0" vulkan-probe batch-without-compile
	[ "$(sort -u -t : -k 2 through.out)" = "early return: success, made made made" ]
}

@test "the program's own cache fills and is used, with its feedback and its allocator" {
	use_validation
	check_own_cache
}

@test "what a call that was passed through put in the program's cache is found there" {
	same "0 0 3" vulkan-probe own-cache-after-batch
	grep -x "in the cache" through.out

	with_driver_cache "$PWD/driver" vulkan-probe compute-with-all-features
	with_driver_cache "$PWD/driver" same "0 0 2" vulkan-probe own-cache-without-compile
	grep -x "in the cache" through.out
}

@test "a program's cache that cannot be searched is left to serve" {
	with_own_cache "0 1 1" own-cache-on-unknown-device
	with_own_cache "0 0 2" own-cache-on-unknown-device
	passed_because "the program's own cache cannot be searched"
}

@test "a thread that is stuck in the driver holds up no other, nor a call that asked not to compile" {
	same "1 2 4" timeout 60 vulkan-probe threads
	printed "the stalled pipeline, without a compile: compile required"
	[ "$(grep -cx 'in the cache' through.out)" = 2 ]
}

@test "pointers that Vulkan ignores are not followed" {
	twice "0 2 0" "2 0 0" ignored-pointers
}

@test "unknown structs and flags are passed through" {
	same "0 0 3" vulkan-probe unknown
	passed_because "2 passed through: the pipeline has a struct that jitc does not know"
	jitcctl stats | grep "the pipeline has a flag that jitc does not cache"
}

@test "a ray-tracing pipeline hits, unless it is deferred" {
	RADV_PERFTEST=rt twice "0 1 1" "1 0 1" ray-tracing
}

@test "processes that start together compile once, and a bundle starts another cache warm" {
	together 8 vulkan-probe compute 10
	[ "$(tally ./?.err)" = "70 10 0" ]
	jitcctl export pipelines.bundle
	JITC_CACHE_DIR=$PWD/other restart_daemon
	jitcctl import pipelines.bundle
	through "10 0 0" vulkan-probe compute 10
}

@test "a driver whose cache holds no code is left alone" {
	RADV_DEBUG=nocache same "0 0 8" vulkan-probe compute 8
	counter_is misses 3

	use_lavapipe
	for scenario in dispatch draw; do
		same "0 0 2" vulkan-probe "$scenario"
		passed_because "the driver's cache holds no code"
	done
	counter_is misses 3
}

@test "without a daemon the driver does it all" {
	JITC_DISABLE=1 same "0 0 6" vulkan-probe graphics
	stop_daemon
	with_own_cache "0 0 4" own-cache 2
}

@test "run keeps the user's variables, and the layer can be turned off" {
	show='echo "$XDG_CONFIG_DIRS $JITC_VULKAN"'
	[ "$(XDG_CONFIG_DIRS='' jitcctl run -- sh -c "$show")" = "/etc/xdg:$MODULES/xdg 1" ]
	[ "$(XDG_CONFIG_DIRS='/a b:/c' sh -c 'eval "$(jitcctl env)"; eval "$(jitcctl env)"; '"$show")" = "/a b:/c:$MODULES/xdg 1" ]
	JITC_VULKAN=0 through "0 0 0" vulkan-probe compute
}
