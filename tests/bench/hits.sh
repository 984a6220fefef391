#!/bin/bash
# The hit benchmarks of hits.c, and purge.c, each with a store of its own.
#
# Usage: hits.sh [SCENARIO...]
set -euo pipefail
# shellcheck source=tests/bench/scratch.bash
. "$(dirname "$0")/scratch.bash"
export CCACHE_DIR=$scratch/ccache

jitcd --log-level warning &
daemon=$!
until [ -S "$JITC_SOCKET" ]; do sleep 0.01; done
for name in basic extended blendop; do
	jitcctl compile "$CORPUS/darktable/$name.cl" --target gfx1030 -o - \
		-- -w -DAMD=1 -I "$CORPUS/darktable"
done >payload.elf
kill "$daemon"
wait "$daemon"

[ $# -gt 0 ] || set -- hot processes load busy idle scale purge
for scenario; do
	rm -rf cache mesa
	case $scenario in
	purge) "$JITC_BUILD/tests/bench/purge" ;;
	*) "$JITC_BUILD/tests/bench/hits" "$scenario" "${ENTRIES:-1000000}" ;;
	esac
done
