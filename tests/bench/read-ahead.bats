#!/usr/bin/env bats
# A second node's start, behind a link of 30 ms. The figures are printed, and none fails the run.

load ../e2e/helpers
load ../e2e/cluster
load ../full/stores

RUNS=7

setup_file() {
	fetch_minio
	"$ROOT/scripts/fetch-conda" "$CORPUS/jax-cpu" python=3.12 jax=0.10 'jaxlib=*=cpu*'
}

far_redis() {
	start_redis
	NEAR=(--remote "$REMOTE")
	far_link "$SCRATCH/redis" 30 0
	FAR=(--remote "redis://127.0.0.1:$FAR_PORT")
}

far_s3() {
	start_minio
	NEAR=(--remote-credentials-file credentials --remote-s3-endpoint "$ENDPOINT")
	far_link "${ENDPOINT##*:}" 30 0
	FAR=(--remote-credentials-file credentials --remote-s3-endpoint "http://127.0.0.1:$FAR_PORT")
}

fill() {
	start_node first "${NEAR[@]}"
	on first "$@" >/dev/null
	on first jitcctl wait
	stop_node first
}

# new_node [OPTION...]: "second", with an empty store.
new_node() {
	[ -z "${NODES[second]:-}" ] || stop_node second
	rm -rf second.cache
	start_node second "${FAR[@]}" "$@"
}

# Reads a number from each line.
spread() { sort -n | awk '{ n[NR] = $1 } END { printf "%d ms (%d to %d)", n[int((NR + 1) / 2)], n[1], n[NR] }'; }

note_wait() { echo $(($(on second counter remote_wait_us) / 1000)) >>waits; }

# waits COMMAND...: how long its requests wait for the remote on a new node, all together.
waits() {
	new_node "${OPTIONS[@]}"
	on second "$@" | grep -qx '100 hits, 0 misses'
	note_wait
}

hundred_entries() {
	for entries in blobs=1-100 kernels=1-100; do
		fill jitcctl run -- "$TOOLS/start-up" $entries
		for way in 'jitcctl run --' env; do
			rm -f waits
			# shellcheck disable=SC2086
			for _ in $(seq $RUNS); do waits $way "$TOOLS/start-up" $entries; done
			echo "  100 ${entries%=*}, ${way/env/the library alone}: $(spread <waits)" >&3
		done
	done
	rm waits
	OPTIONS=(--remote-read-ahead 0)
	waits "$TOOLS/start-up" blobs=1-100
	echo "  100 blobs, not read ahead: $(<waits) ms" >&3
}

# timed FILE COMMAND...: adds its milliseconds to the file.
timed() {
	local start=${EPOCHREALTIME/[.,]/}
	"${@:2}" >/dev/null
	echo $(((${EPOCHREALTIME/[.,]/} - start) / 1000)) >>"$1"
}

@test "the wait for 100 entries from Redis" {
	far_redis
	hundred_entries
}

@test "the wait for 100 entries from S3" {
	far_s3
	hundred_entries
}

@test "a JAX program, with its entries in S3" {
	unset CC CXX
	export HOME=$SCRATCH JAX_PLATFORMS=cpu
	local entries job=(jitcctl run -- "$CORPUS/jax-cpu/bin/python3" "$ROOT/tests/frameworks/programs/with_jax.py")
	far_s3
	fill "${job[@]}"
	for _ in $(seq $RUNS); do
		new_node
		timed ahead on second "${job[@]}"
		on second counter_is misses 0
		note_wait
		entries=$(on second counter read_ahead_used)
		stop_node second
		REMOTE='' start_node second
		timed warm on second "${job[@]}"
	done
	echo "  a warm local store: $(spread <warm)" >&3
	echo "  a second node: $(spread <ahead), with $entries entries read ahead and waits of $(spread <waits)" >&3
	new_node --remote-read-ahead 0
	on second "${job[@]}" >/dev/null
	note_wait
	echo "  not read ahead: waits of $(tail -n 1 waits) ms" >&3
}
