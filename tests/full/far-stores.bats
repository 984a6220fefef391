#!/usr/bin/env bats
# Real stores behind a link that adds 30 ms and fails a tenth of the requests. SEED picks which.
# Each test sets $REMOTE for itself, and start_node reads it.
# shellcheck disable=SC2030,SC2031,SC2034

load ../e2e/helpers
load ../e2e/numbered
load ../e2e/cluster
load stores

PROGRAMS=12

setup_file() {
	fetch_minio
	fetch_valkey
}

# build_all NODE: every program, each into NODE's own file.
build_all() {
	seq $PROGRAMS | on "$1" xargs -P 4 -I % jitcctl compile k%.cl --target gfx1030 -o "$1%.elf" >/dev/null
}

# Eight cold nodes start together, and then one more.
expect_one_compile_of_each() {
	local builders=() compiles=0 builder node n
	for n in $(seq $PROGRAMS); do write_kernel "$n"; done
	for node in {a..h}; do start_node "$node" --workers 1 "$@"; done
	for node in {a..h}; do
		build_all "$node" 3>&- &
		builders+=($!)
	done
	for builder in "${builders[@]}"; do wait "$builder"; done
	for node in {a..h}; do
		compiles=$((compiles + $(on "$node" counter compiles)))
		stop_node "$node"
	done
	[ $compiles = $PROGRAMS ]

	start_node second "$@"
	build_all second
	on second counter_is compiles 0
	for node in {a..h}; do
		for n in $(seq $PROGRAMS); do cmp "second$n.elf" "$node$n.elf"; done
	done
	[ "$(far_count failed)" -gt 5 ]
}

job() { on "$1" jitcctl run -- "$TOOLS/start-up" await=go kib=1 blobs=1-20; }

# A program's entries are all fetched before it asks for the first.
expect_reading_ahead() {
	touch go
	job second
	rm go
	start_node third "$@"
	in_background job third >out
	wait_until on third counter_is read_ahead 20
	touch go
	wait $!
	[ "$(cat out)" = '20 hits, 0 misses' ]
}

expect_sharing() {
	expect_one_compile_of_each "$@"
	expect_reading_ahead "$@"
	run ! grep -E 'skipping the remote|cannot' "$DAEMON_LOG"
}

@test "Valkey with TLS, far and failing: eight nodes compile each program once, and the next none" {
	make_certificate DNS:localhost
	start_valkey 0 --requirepass sesame
	write_credentials 'password = sesame'
	far_link "${VALKEY_PORTS[0]}" 30 10 "${SEED:-0}"
	REMOTE=rediss://localhost:$FAR_PORT/2
	expect_sharing --remote-credentials-file credentials
}

@test "a cluster of three, far and failing: eight nodes compile each program once, and the next none" {
	make_certificate IP:127.0.0.1
	start_cluster
	distance_cluster 30 10
	REMOTE=rediss://127.0.0.1:$FAR_PORT
	expect_sharing
	for n in 1 2 3; do grep -q failed far-link.$n.log; done
}

@test "S3, far and failing: eight nodes compile each program once, and the next none" {
	start_minio
	far_link "${ENDPOINT##*:}" 30 10 "${SEED:-0}"
	expect_sharing --remote-s3-endpoint "http://127.0.0.1:$FAR_PORT" \
		--remote-credentials-file credentials
	[ "$(far_count 'failed 5')" -gt 0 ]
}
