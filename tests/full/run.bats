#!/usr/bin/env bats
# Real OpenCL programs through the layer, on PoCL.

load ../dropins/helpers

setup() {
	common_setup
	use_pocl
	start_daemon
	export XDG_CACHE_HOME=$SCRATCH/own XDG_DATA_HOME=$SCRATCH/own
}

# PoCL's cache is kept for the cold run, where it saves much time and hides nothing.
forget() {
	rm -rf "$XDG_CACHE_HOME"
	[ ! -e cold.out ] || rm -rf "$POCL_CACHE_DIR"
}

# PIGLIT=. takes all of it, which is about twenty minutes of one core.
@test "piglit gives the same results cold and warm, and nearly every build hits" {
	results=("$DROPINS/piglit-results" "${PIGLIT:-cl-api-|/build/|printf|image-read-2d|sampler|local-memory|float-tanh}")
	"${results[@]}" >plain
	for pass in cold warm; do
		jitcctl run --summary --wait -- "${results[@]}" >"$pass" 2>"$pass.err"
		sed -n "s/^jitc:/# $pass:/p" "$pass.err" >&3
		diff plain "$pass"
	done
	read -r hits misses passed < <(tally warm.err)
	failed=$(awk '/the build failed$/ { n = $2 } END { print n + 0 }' warm.err)
	taken_back=$(awk '/needed the real program$/ { n = $2 } END { print n + 0 }' warm.err)
	((hits > 0 && 100 * (hits + taken_back) >= 95 * (hits + misses + passed - failed)))
}

@test "PyOpenCL computes the right results" {
	/usr/bin/python3 -c 'import pyopencl' || skip "PyOpenCL is not installed"
	cold_then_warm /usr/bin/python3 "$DROPINS/with_pyopencl.py"
	[ "$(cat warm.out)" = right ]
}

@test "OpenMM's first run ends before its binaries are taken, and its second has only hits" {
	export JITC_GROUP=$BATS_ROOT_PID/ POCL_CACHE_DIR=$SCRATCH/pocl
	simulate=(/usr/bin/python3 "$DROPINS/with_openmm.py")
	jitcctl run --summary -- "${simulate[@]}" >cold.out 2>cold.err
	grep 'being stored in the background' cold.err
	read -r _ builds _ < <(tally cold.err)
	(($(counter entries) < builds))

	jitcctl wait
	forget
	through "$builds 0 0" "${simulate[@]}"
	[ "$(cat cold.out through.out | grep -cx right)" = 2 ]
}

@test "hashcat finds a known word" {
	[ -n "${HASHCAT:-}" ] || skip "PoCL takes minutes to build it; set HASHCAT=1"
	command -v hashcat || skip "hashcat is not installed"
	printf 'wrong\nkernel\n' >words
	cold_then_warm hashcat --quiet --force --potfile-disable --restore-disable --logfile-disable \
		--backend-vector-width 1 --optimized-kernel-enable --hash-type 0 "$(printf kernel | md5sum | cut -c 1-32)" words
	grep ':kernel$' warm.out
}
