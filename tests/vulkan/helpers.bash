# What the tests of the Vulkan layer share. Each fails unless a scenario of vulkan-probe prints under
# jitc what it prints without.

# shellcheck source=tests/dropins/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/../dropins/helpers.bash"
# shellcheck source=tests/vulkan/drivers.bash
source "$ROOT/tests/vulkan/drivers.bash"

vulkan_setup() {
	common_setup
	export XDG_CACHE_HOME=$SCRATCH/user-cache PATH=$TOOLS:$PATH
	unset JITC_VULKAN JITC_VULKAN_DISABLE
	start_daemon
}

# The validation layer comes after jitc's, so it checks the calls that jitc makes. It prints to
# standard output, which these functions compare.
use_validation() { export VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation; }

# twice "COLD" "WARM" SCENARIO...: the two are the "HITS MISSES PASSED" of each run.
twice() {
	same "$1" vulkan-probe "${@:3}"
	through "$2" vulkan-probe "${@:3}"
	diff plain.out through.out
	run -1 grep Validation plain.out
}

# with_own_cache "HITS MISSES PASSED" SCENARIO...: each side has a file of its own, which lasts. Its
# size may differ by the padding between entries.
with_own_cache() {
	mkdir -p plain
	(cd plain && vulkan-probe "${@:2}") >plain.out
	through "$1" vulkan-probe "${@:2}"
	diff plain.out through.out
	local size
	size=$(($(stat -c %s pipeline-cache) - $(stat -c %s plain/pipeline-cache)))
	((size > -64 && size < 64))
	run -1 grep Validation plain.out
}

# The driver's cache has the pipelines, so the driver does not compile them for jitc's entries.
check_entries_from_driver_cache() {
	with_driver_cache "$PWD/driver" vulkan-probe batch
	with_driver_cache "$PWD/driver" through "0 3 0" vulkan-probe batch
	through "6 0 0" vulkan-probe batch-without-compile
	[ "$(grep -c 'success, made made made' through.out)" = 2 ]
}

check_own_cache() {
	with_own_cache "0 2 2" own-cache 2
	with_own_cache "0 1 5" own-cache 3
	passed_because "5 passed through: the program's own cache has the pipeline"
	printed "factor 2: valid, in the cache"
	printed "factor 3: valid, not in the cache"

	# Hits fill the program's cache too, and it then serves the program without jitc.
	rm pipeline-cache plain/pipeline-cache
	with_own_cache "3 0 3" own-cache 3
	[ "$(vulkan-probe own-cache 3 | grep -c 'valid, in the cache')" = 6 ]
}
