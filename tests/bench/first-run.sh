#!/bin/bash
# Times a first run on PoCL as a whole process, with jitc and without. Each run starts with empty
# caches, the two sides take turns, and a figure is the median.
#
# Usage: first-run.sh [ROUNDS]
set -euo pipefail
# shellcheck source=tests/bench/scratch.bash
source "$(dirname "$0")/scratch.bash"
rounds=${1:-7}
export PATH=$JITC_BUILD/tests/tools:$PATH POCL_CACHE_DIR=$scratch/pocl PIGLIT_CL_PLATFORM=Portable
export JITC_GROUP=bench-$$/
opencl-probe || { echo "skipped: PoCL is not installed"; exit; }
jitcd --log-level warning &
daemon=$!
trap 'kill "$daemon"; wait; rm -rf "$scratch"' EXIT
until jitcctl stats >/dev/null 2>&1; do sleep 0.05; done

# median FILE COLUMN
median() { cut -d ' ' -f "$2" "$1" | sort -n | sed -n "$(((rounds + 1) / 2))p"; }

# row WHAT STEP...
row() {
	local round TIMEFORMAT='%R %U %S'
	rm -f ./*.times
	for ((round = 0; round < rounds; round++)); do
		rm -rf "$POCL_CACHE_DIR"
		{ time opencl-probe "${@:2}" >/dev/null; } 2>&1 | awk '{ print $1, $2 + $3 }' >>plain.times
		rm -rf "$POCL_CACHE_DIR"
		{ time jitcctl run -- opencl-probe "${@:2}" >/dev/null; } 2>&1 | awk '{ print $1, $2 + $3 }' >>jitc.times
		{ time jitcctl wait; } 2>>wait.times
		jitcctl stats --json | jq -e '.entries > 0' >/dev/null
		jitcctl purge --all >/dev/null
	done
	printf '%-44s %6.2f s (CPU %.2f s)   PoCL, cold %6.2f s (CPU %.2f s)   stored %.2f s later\n' "$1" \
		"$(median jitc.times 1)" "$(median jitc.times 2)" "$(median plain.times 1)" "$(median plain.times 2)" \
		"$(median wait.times 1)"
}

echo 'kernel void k(global int *p) { p[get_global_id(0)] += N; }' >one.cl
{ cat one.cl && printf 'kernel void k%d(global int *p) { *p = N; }\n' {1..29}; } >many.cl
row "first run, one kernel" source one.cl build -DN=1 launch
row "first run, 2 programs of 30, one launched" source many.cl build -DN=1 launch source many.cl build -DN=2 launch
row "first run, a compile and a link" source one.cl compile -DN=1 link '' launch
steps=()
for i in {1..8}; do
	echo "int f$i(int x) { return x + $i; }" >"f$i.cl"
	steps+=(source "f$i.cl" compile '')
done
row "first run, nine compiles and a link" "${steps[@]}" source one.cl compile -DN=1 link '' launch
