#!/bin/bash
# The hit benchmarks of hits.c, each with a store of its own.
#
# Usage: hits.sh [SCENARIO...]
set -euo pipefail
scratch=$(mktemp -d /tmp/jitc-bench.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export JITC_SOCKET=$scratch/socket JITC_CACHE_DIR=$scratch/cache JITC_AUTOSTART=0
export XDG_CONFIG_HOME=$scratch CCACHE_DIR=$scratch/ccache
mkdir jitc
touch jitc/jitcd.conf

"$JITC_BUILD/bin/jitcd" --log-level warning &
daemon=$!
until [ -S "$JITC_SOCKET" ]; do sleep 0.01; done
for name in basic extended blendop; do
	"$JITC_BUILD/bin/jitcctl" compile "$CORPUS/darktable/$name.cl" --target gfx1030 -o - \
		-- -w -DAMD=1 -I "$CORPUS/darktable"
done >payload.elf
kill "$daemon"
wait "$daemon"

[ $# -gt 0 ] || set -- hot processes load busy idle scale
for scenario; do
	rm -rf cache mesa
	"$JITC_BUILD/tests/bench/hits" "$scenario" "${ENTRIES:-1000000}"
done
