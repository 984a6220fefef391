#!/usr/bin/env bats
# Valkey's TLS, and a cluster that changes while it is used.
# Each test sets $REMOTE for itself, and start_node reads it.
# shellcheck disable=SC2030,SC2031,SC2034

load ../e2e/helpers
load ../e2e/numbered
load ../e2e/cluster
load stores

setup_file() { fetch_valkey; }

# errors_of N KIND: how many such errors that server has answered with.
errors_of() { valkey "$1" info errorstats | sed -n "s/^errorstat_$2:count=\([0-9]*\).*/\1/p" | grep . || echo 0; }
has_erred() { [ "$(errors_of "$1" "$2")" -gt 0 ]; }

# owner_of_objects: prints the first node that has any, and leaves their names in `objects`.
owner_of_objects() {
	for n in 0 1 2; do
		if valkey $n keys 'jitc-*' | grep -v '\.lease$' | grep . >objects; then echo $n && return; fi
	done
	return 1
}

@test "a server gets no password unless its certificate is trusted and names it" {
	make_certificate DNS:localhost
	start_valkey 0
	write_credentials 'password = sesame'
	REMOTE=rediss://127.0.0.1:${VALKEY_PORTS[0]} start_node misnamed --remote-credentials-file credentials
	REMOTE=rediss://localhost:${VALKEY_PORTS[0]}
	SSL_CERT_FILE='' start_node wary --remote-credentials-file credentials
	for node in misnamed wary; do
		[ "$(on $node build 1)" = miss ]
		on $node doctor_says certificate
	done
	[[ $(valkey 0 info commandstats) != *cmdstat_auth* ]]

	SSL_CERT_FILE=cert.pem publish 1
	start_node b
	on b builds_as hit 1
}

@test "a cluster's map is learned once, and its nodes may share a certificate for its name" {
	make_certificate DNS:localhost
	start_cluster
	REMOTE=rediss://localhost:${VALKEY_PORTS[0]}
	publish {1..12}
	for n in 0 1 2; do valkey $n config resetstat; done
	start_node b
	for n in {1..12}; do [ "$(on b build "$n")" = hit ]; done
	# The probe and the first fetch may both be redirected.
	(($(errors_of 0 MOVED) + $(errors_of 1 MOVED) + $(errors_of 2 MOVED) <= 2))
}

@test "an entry is found while its slot moves to another node, and after, with the rights that the docs list" {
	make_certificate IP:127.0.0.1
	start_cluster --user jitc on '>sesame' '~jitc-*' +get +getrange +set +del +expire +pexpire +eval \
		'+cluster|slots' +asking
	REMOTE=rediss://127.0.0.1:${VALKEY_PORTS[0]}
	write_credentials 'username = jitc' 'password = sesame'
	export JITC_REMOTE_CREDENTIALS_FILE=credentials
	publish 1
	local from to slot
	from=$(owner_of_objects)
	to=$(((from + 1) % 3)) slot=$(valkey 0 cluster keyslot "$(cat objects)")
	valkey $to cluster setslot "$slot" importing "$(valkey "$from" cluster myid)"
	valkey "$from" cluster setslot "$slot" migrating "$(valkey $to cluster myid)"
	valkey "$from" migrate 127.0.0.1 "${VALKEY_PORTS[to]}" "$(cat objects)" 0 60000
	start_node b
	[ "$(on b build 1)" = hit ]
	has_erred "$from" ASK

	for n in $to "$from"; do valkey "$n" cluster setslot "$slot" node "$(valkey $to cluster myid)"; done
	on b jitcctl purge --all
	[ "$(on b build 1)" = hit ]
	for n in 0 1 2; do [ -z "$(valkey $n acl log)" ]; done
}

knows() { valkey "$1" cluster nodes | grep -q "^$(valkey "$2" cluster myid) .* $3"; }
has_keys() { [ "$(valkey "$1" dbsize)" -gt 0 ]; }

@test "when a node dies and its replica takes over, its entries are still hits" {
	make_certificate IP:127.0.0.1
	start_cluster --repl-diskless-sync-delay 0
	REMOTE=rediss://127.0.0.1:${VALKEY_PORTS[0]}
	publish 1
	local owner n
	owner=$(owner_of_objects)
	join_cluster 3
	wait_until knows 3 "$owner" connected
	valkey 3 cluster replicate "$(valkey "$owner" cluster myid)"
	wait_until has_keys 3
	for n in 0 1 2; do wait_until knows $n 3 slave; done
	start_node b
	for n in {2..6}; do [ "$(on b build "$n")" = miss ]; done
	on b jitcctl wait

	kill_server "${VALKEY_PIDS[owner]}"
	valkey 3 cluster failover takeover
	for n in 0 1 2; do [ $n = "$owner" ] || wait_until knows $n 3 master; done
	[ "$(on b build 1)" = hit ]
	run ! grep 'skipping the remote' "$DAEMON_LOG"
}

@test "a cluster that is down for a moment is waited for" {
	make_certificate IP:127.0.0.1
	start_cluster
	REMOTE=rediss://127.0.0.1:${VALKEY_PORTS[0]}
	publish 1
	local owner slot
	owner=$(owner_of_objects)
	slot=$((16384 * owner / 3))
	start_node b
	[ "$(on b build 2)" = miss ]
	on b jitcctl wait

	valkey "$owner" cluster delslots $slot
	on b build 1 >answer 3>&- &
	local builder=$!
	wait_until has_erred "$owner" CLUSTERDOWN
	valkey "$owner" cluster addslots $slot
	wait $builder
	[ "$(cat answer)" = hit ]
}
