#!/bin/bash
# Times a process that creates a pipeline from each of SHADER_COUNT of llama.cpp's shaders, with the
# Vulkan layer and without. The cold runs go side by side if there are cores for all. The warm runs
# take turns, and their figures are medians.
#
# Usage: vulkan.sh radv|nvidia
set -euo pipefail
tests=$(realpath "$(dirname "$0")/..")
shaders=${LLAMA_SHADERS:-$JITC_BUILD/llama-shaders}
program=${VULKAN_BENCH:-$JITC_BUILD/tests/bench/vulkan}
"$tests/../scripts/fetch-shaders" "$shaders"
# shellcheck source=tests/bench/scratch.bash
source "$tests/bench/scratch.bash"
# shellcheck source=tests/vulkan/drivers.bash
source "$tests/vulkan/drivers.bash"
"use_$1"

# An even sample of the shaders that need nothing beyond Vulkan 1.3. Those for the "iq" formats and
# solve_tri are left out, because one of them can take RADV longer than all the others.
count=${SHADER_COUNT:-200}
even_sample() {
	LC_ALL=C sort | awk -v count="$1" '{ all[++n] = $0 }
		END { for (i = 0; i < count && i < n; i++) print all[1 + int(i * (n > count ? n / count : 1))] }'
}
# NVIDIA's driver refuses some with their default constants, so a fifth more are tried.
# shellcheck disable=SC2016 # the inner shell expands these
mapfile -t files < <(grep -aLE 'SPV_(NV|VALVE)_|SPV_KHR_(cooperative|bfloat16)' "$shaders"/*.spv |
	grep -vE '(_iq|solve_tri)[^/]*$' | even_sample $((count * 6 / 5)) |
	xargs -d '\n' -n 1 -P "$(nproc)" sh -c '! "$0" "$1" >/dev/null 2>&1 || echo "$1"' "$program" | even_sample "$count")

declare -A daemons
trap 'kill "${daemons[@]}"; wait; rm -rf "$scratch"' EXIT
start_daemon() {
	JITC_CACHE_DIR=$scratch/$1.cache jitcd --socket "$scratch/$1" 2>>daemon.log &
	daemons[$1]=$!
	until JITC_SOCKET=$scratch/$1 jitcctl stats >/dev/null 2>&1; do sleep 0.05; done
}

daemon_cpu() { "$(dirname "$program")/cpu-time" "${daemons[socket]}"; }

# sample NAME [PREFIX...]: adds a line to NAME.times, of the microseconds of wall time and of CPU for
# the pipelines, and of wall time for the whole process.
sample() {
	local started=${EPOCHREALTIME//[.,]/} times
	times=$("${@:2}" "$program" "${files[@]}")
	echo "$times $((${EPOCHREALTIME//[.,]/} - started))" >>"$1.times"
}

eight() {
	local i pids=()
	for ((i = 0; i < 8; i++)); do
		sample eight jitcctl run --summary --socket "$scratch/eight" -- 2>>eight.summary &
		pids+=($!)
	done
	for i in "${pids[@]}"; do wait "$i"; done
}

cold_runs=()
cold() {
	"$@" &
	cold_runs+=($!)
	(($(nproc) >= 8)) || wait $!
}

figure() {
	cut -d ' ' -f "$2" "$1.times" | sort -n | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

row() {
	awk -v what="$1" -v wall="$(figure "$2" 1)" -v cpu="$(figure "$2" 2)" -v whole="$(figure "$2" 3)" \
		'BEGIN { printf "%-36s %12.1f %12.1f %14.1f\n", what, wall / 1e3, cpu / 1e3, whole / 1e3 }'
}

ratio() {
	local column
	printf '%-36s' "$1"
	for column in 1 2 3; do
		awk -v a="$(figure "$2" $column)" -v b="$(figure "$3" $column)" -v width=$((column < 3 ? 11 : 13)) \
			'BEGIN { printf " %" width ".2fx", a / b }'
	done
	echo
}

start_daemon socket
start_daemon eight
daemon_us=$(daemon_cpu)
cold sample cold env
cold sample cold-jitc jitcctl run --
cold sample fill with_driver_cache "$scratch/driver" env
cold eight
for pid in "${cold_runs[@]}"; do wait "$pid"; done
daemon_us=$(($(daemon_cpu) - daemon_us))
printf '%-36s %12s %12s %14s\n' "${#files[@]} pipelines on $1, ms" wall CPU 'whole process'
row 'cold' cold
row 'cold under jitc' cold-jitc

# If the layer does not hit, every round below would be a cold one.
sample check jitcctl run --summary -- 2>warm.summary
grep -q ' 0 misses, 0 passed through' warm.summary || { cat warm.summary ./*.times && exit 1; }
for ((round = 0; round < 11; round++)); do
	sample driver with_driver_cache "$scratch/driver" env
	sample warm jitcctl run --
done
# A daemon that has just started has no entry in memory.
for ((round = 0; round < 3; round++)); do
	kill "${daemons[socket]}" && wait "${daemons[socket]}"
	start_daemon socket
	sample stored jitcctl run --
done

row "the driver's own cache, warm" driver
row 'jitc, warm' warm
row 'jitc, warm, its daemon just started' stored
ratio 'cold / jitc warm' cold warm
ratio "jitc warm / the driver's warm" warm driver
ratio 'cold under jitc / cold' cold-jitc cold
echo "The daemon took $((daemon_us / 1000)) ms of CPU for the cold run."
tr -d , <eight.summary | awk '/ saved$/ { hits += $2; misses += $4 }
	END { printf "Eight cold processes: %d compiles and %d hits, ", misses, hits }'
awk '{ cpu += $2; wall = $1 > wall ? $1 : wall }
	END { printf "%.1f ms of CPU in all, and %.1f ms for the slowest.\n", cpu / 1e3, wall / 1e3 }' eight.times
