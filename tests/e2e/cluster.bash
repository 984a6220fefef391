# Several daemons with separate stores, and the servers that they share. Load it after helpers.

# Everything here is on this machine.
export no_proxy=127.0.0.1,localhost

setup() {
	common_setup
	# For any other machine, such as Amazon's endpoint, libcurl finds a proxy of a kind that it does
	# not know, and gives up before it looks up a name or connects.
	export http_proxy=none://none https_proxy=none://none
	export AWS_CONFIG_FILE=$SCRATCH/aws-config AWS_SHARED_CREDENTIALS_FILE=$SCRATCH/aws-credentials
	declare -gA NODES=()
	(umask 077 && echo 'a secret for the tests alone' >secret)
}

teardown() {
	local status=0 name
	for name in "${!NODES[@]}"; do stop_node "$name" || status=$?; done
	common_teardown
	return "$status"
}

# on NAME COMMAND...: run it as a user of that machine.
on() { JITC_SOCKET=$SCRATCH/$1.socket JITC_CACHE_DIR=$SCRATCH/$1.cache "${@:2}"; }

# start_node NAME [OPTION...]: a daemon that uses $REMOTE. A busy machine must not trip its breaker.
start_node() {
	on "$1" start_daemon --remote "$REMOTE" --remote-secret-file secret --remote-timeout 60 "${@:2}"
	NODES[$1]=$DAEMON_PID
	DAEMON_PID=
}

# Returns once the node has published what it has.
stop_node() {
	DAEMON_PID=${NODES[$1]}
	unset "NODES[$1]"
	stop_daemon
}

# publish N...: a machine builds these kernels and goes away.
publish() {
	start_node first
	for n; do [ "$(on first build "$n")" = miss ]; done
	stop_node first
}

# serve LOG COMMAND...: run a server until the test ends.
serve() {
	: >"$1"
	in_background "${@:2}" >>"$1" 2>&1
	SERVER_PID=$!
}

kill_server() {
	kill -KILL "$1"
	wait "$1" 2>/dev/null || true
}

is_ready_or_gone() { grep -qi "$2" "$1" || has_exited "$SERVER_PID"; }

# start_redis [OPTION...]: on a Unix socket, which becomes $REMOTE.
start_redis() {
	serve redis.log redis-server --save '' --port 0 --unixsocket "$SCRATCH/redis" "$@"
	REDIS_PID=$SERVER_PID REMOTE=unix://$SCRATCH/redis
	wait_until is_ready_or_gone redis.log 'ready to accept'
	is_running "$REDIS_PID"
}

# The same, with a port on loopback as $REMOTE.
start_redis_on_tcp() {
	local port
	for port in $(shuf -i 20000-30000 -n 10); do
		if start_redis --bind 127.0.0.1 --port "$port" "$@"; then
			REMOTE=redis://127.0.0.1:$port
			return
		fi
	done
	return 1
}

# far_link PORT|SOCKET DELAY_MS FAILING_PERCENT [SEED]: a proxy for that server, on loopback's port
# $FAR_PORT. tests/tools/far-link.c says what it does; $FAR_LIMITS may hold its READS and WRITES.
far_link() {
	local log=far-link.$((++FAR_LINKS)).log
	# shellcheck disable=SC2086 # no word, or two
	serve "$log" "$TOOLS/far-link" "$1" "$2" "$3" "${4:-$FAR_LINKS}" ${FAR_LIMITS:-}
	wait_until grep -q listening "$log"
	# shellcheck disable=SC2034 # for the caller
	FAR_PORT=$(sed -n 's/^listening on //p' "$log")
}

# far_count PATTERN: how many of all the proxies' events, such as "request" or "failed", start so.
far_count() { cat far-link.*.log | grep -c "^$1" || true; }

redis() { redis-cli -s "$SCRATCH/redis" "$@"; }

# write_credentials LINE...: saved as an editor on Windows would.
write_credentials() { (umask 077 && printf '\xef\xbb\xbf' >credentials && printf '%s\r\n' "$@" >>credentials); }
