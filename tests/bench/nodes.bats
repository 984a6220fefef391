#!/usr/bin/env bats
# The load of 1,000 nodes on a remote; nodes.c describes the job. The figures are printed, and none
# fails the run.

load ../e2e/helpers
load ../e2e/cluster
load ../full/stores

setup_file() { fetch_minio; }

# start_nodes ARGUMENT...: those of nodes.c. They wait for finish_nodes.
start_nodes() {
	serve nodes.log "$JITC_BUILD/tests/bench/nodes" "$@"
	WAIT_SECONDS=300 wait_until is_ready_or_gone nodes.log ready
}

finish_nodes() {
	touch go
	wait "$SERVER_PID" || { cat nodes.log && false; }
	rm go
	read -r COMPILES SKIPPERS MEDIAN LAST < <(tail -n 1 nodes.log)
}

info() { redis info all | tr -d '\r' | awk -F '[:=,]' -v name="$1" '$1 ~ name { sum += $2 == "calls" ? $3 : $2 } END { print sum + 0 }'; }

# The nodes share two cores with Redis, so they get a long timeout, and their times mean nothing.
@test "Redis, with all 1,000 nodes" {
	ulimit -n "$(ulimit -Hn)"
	start_redis_on_tcp --tcp-backlog 4096
	for state in empty filled; do
		start_nodes 1000 "$REMOTE" "$SCRATCH/secret" 120
		local connected cpu
		connected=$(info connected_clients) cpu=$(info '^used_cpu_(sys|user)$')
		redis config resetstat
		finish_nodes
		echo "  $state: $COMPILES compiles, $(info total_commands_processed) commands," \
			"$(($(info total_net_output_bytes) / 1000000)) MB sent," \
			"$((connected + $(info total_connections_received))) connections," \
			"$(awk "BEGIN { printf \"%.1f\", $(info '^used_cpu_(sys|user)$') - $cpu }") s of Redis's CPU" >&3
	done
}

# MinIO cannot serve 5,500 reads a second on two cores. So a twentieth of the nodes meet a twentieth
# of S3's limits, in real time and with the default timeout, and the requests are multiplied.
@test "S3 behind 30 ms, with 5,500 reads and 3,500 writes a second" {
	local scale=20 answered
	start_minio
	for state in empty filled; do
		FAR_LIMITS="$((5500 / scale)) $((3500 / scale))" far_link "${ENDPOINT##*:}" 30 0
		start_nodes $((1000 / scale)) "$REMOTE" "$SCRATCH/secret" "${S3_TIMEOUT:-2}" "http://127.0.0.1:$FAR_PORT" "$SCRATCH/credentials"
		answered=$(wc -l <"far-link.$FAR_LINKS.log")
		finish_nodes
		tail -n +$((answered + 1)) "far-link.$FAR_LINKS.log" | awk -v scale=$scale -v state=$state \
			-v rest="$COMPILES compiles and $SKIPPERS nodes that skipped the remote, of $((1000 / scale)); ready in $MEDIAN s, the last in $LAST s" '
			/^request GET/ { reads++ } /^request PUT/ { writes++ } /^failed/ { refused++ }
			END { printf "  %s: %d reads, %d writes, %d of them refused; %s\n", state, reads * scale, writes * scale, refused * scale, rest }' >&3
	done
}
