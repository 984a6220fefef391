#!/usr/bin/env bats
# Times the store, the remote tier and bundles. The figures are printed, and none fails the run.

load ../e2e/helpers
load ../e2e/cluster

report() { sed 's/^/  /' >&3; }

# Prints the seconds that a command takes. A shell of its own, since bats traces every line.
seconds() {
	LC_ALL=C bash -c 'start=$EPOCHREALTIME; "$@" >/dev/null || exit; echo $start $EPOCHREALTIME' - "$@" |
		awk '{ printf "%.6f\n", $2 - $1 } END { exit NR != 1 }'
}

# each_darktable jitc|reference: the seconds of each program's build.
each_darktable() (
	cd "$CORPUS" || exit
	grep -h '^darktable/' opencl*.tsv | while IFS=$'\t' read -r _ source options; do
		read -ra words <<<"$options"
		if [ "$1" = jitc ]; then
			seconds jitcctl compile "$source" --target gfx1030 -o "$SCRATCH/out" -- "${words[@]}"
		else
			seconds "$ROOT/scripts/reference-compile" "$source" "$SCRATCH/out" "${words[@]}"
		fi
	done
)

peak_mib() { awk '/^VmHWM/ { printf "%d", $2 / 1024 }' "/proc/${NODES[$1]}/status"; }

@test "lookups in the store, in random order" {
	"$JITC_BUILD/tests/bench/store" large 10000 16K | report
}

@test "darktable on a second machine, then exported and imported" {
	start_redis_on_tcp
	start_node first
	on first each_darktable jitc >/dev/null
	on first jitcctl export small.bundle
	stop_node first
	each_darktable reference >reference.times
	redis config resetstat
	start_node second
	on second each_darktable jitc >second.times
	on second counter_is compiles 0
	paste reference.times second.times | awk '{ r += log($1); s += log($2); rt += $1; st += $2 } END {
		printf "second machine: %.1f ms a program, reference-compile %.0f ms: %.0fx (geometric means of %d);",
			1000 * exp(s / NR), 1000 * exp(r / NR), exp((r - s) / NR), NR
		printf " in all %.2f s and %.1f s: %.0fx\n", st, rt, rt / st }' | report
	echo "from Redis: $(redis info stats | grep -o 'net_output_bytes:[0-9]*' | head -n 1)," \
		"for $(on second counter bytes) bytes of results" | report

	"$JITC_BUILD/tests/bench/multiply" 100 <small.bundle >large.bundle
	REMOTE='' start_node third
	local importing exporting
	importing=$(ulimit -v 65536 && on third seconds jitcctl import large.bundle)
	exporting=$(ulimit -v 65536 && on third seconds jitcctl export again.bundle)
	echo "$(on third counter bytes) $(stat -c %s again.bundle) $importing $exporting $(peak_mib third)" | awk '{
		printf "%d MB of results, a bundle of %d MB: import %d MB/s, export %d MB/s;", $1 / 1e6, $2 / 1e6,
			$1 / 1e6 / $3, $1 / 1e6 / $4
		printf " jitcctl within 64 MiB, jitcd at most %d MiB\n", $5 }' | report
}
