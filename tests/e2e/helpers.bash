# What the end-to-end tests share. Each test gets a scratch folder, which is its working directory
# and holds its socket, its store and its daemon's log. A file with a setup() or teardown() of its
# own calls common_setup and common_teardown.

bats_require_minimum_version 1.5.0

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
export JITC_BUILD=${JITC_BUILD:-$ROOT/build}
export CORPUS=${CORPUS:-$ROOT/build/corpus}
export TOOLS=${TOOLS:-$JITC_BUILD/tests/tools}
PATH=$JITC_BUILD/bin:$PATH

# The folder of the ROCm device libraries that the worker uses by default.
own_rocm() { sed 's/.*ROCM_LIBS_DIR=//' "$JITC_BUILD/obj/places"; }

common_setup() {
	# Not bats' own folder: a socket's path must be short, and other users must be able to reach it.
	SCRATCH=$(mktemp -d /tmp/jitc-test.XXXXXX)
	chmod 755 "$SCRATCH"
	cd "$SCRATCH" || return
	export JITC_SOCKET=$SCRATCH/socket JITC_CACHE_DIR=$SCRATCH/cache JITC_AUTOSTART=0
	export XDG_CONFIG_HOME=$SCRATCH/config
	unset JITC_DISABLE JITC_PROGRAM JITC_UPLOAD_TIMEOUT "${!JITC_REMOTE@}" "${!AWS_@}"
	mkdir -p config/jitc
	touch config/jitc/jitcd.conf
	DAEMON_LOG=$SCRATCH/jitcd.log
}

common_teardown() {
	local status=0 pid
	for pid in $(jobs -p); do
		[[ " ${BACKGROUND[*]} " != *" $pid "* ]] || kill -KILL "$pid" 2>/dev/null || true
	done
	stop_daemon || status=$?
	[ ! -e "$DAEMON_LOG" ] || tail -n 40 "$DAEMON_LOG"
	cd / && chmod -R u+rwx "$SCRATCH" && rm -rf "$SCRATCH"
	return "$status"
}

setup() { common_setup; }
teardown() { common_teardown; }

# wait_until COMMAND...: try it until it succeeds, for up to WAIT_SECONDS.
wait_until() {
	local deadline=$((SECONDS + ${WAIT_SECONDS:-60}))
	until "$@"; do
		if ((SECONDS > deadline)); then
			echo "timed out waiting for: $*" >&2
			return 1
		fi
		sleep 0.02
	done
}

is_running() { [ -e "/proc/$1" ] && ! grep -qs '^State:.*Z' "/proc/$1/status"; }
has_exited() { ! is_running "$1"; }
daemon_started() { has_exited "$DAEMON_PID" || [ "$(grep -c 'listening at' "$DAEMON_LOG")" -gt "$1" ]; }

# start_daemon [OPTION...]: run jitcd in the background and wait until it listens.
start_daemon() {
	local before
	touch "$DAEMON_LOG"
	before=$(grep -c 'listening at' "$DAEMON_LOG" || true)
	DAEMON_OPTIONS=("$@")
	jitcd "$@" >>"$DAEMON_LOG" 2>&1 3>&- &
	DAEMON_PID=$!
	wait_until daemon_started "$before"
	is_running "$DAEMON_PID"
}

# Fails unless the daemon exits cleanly, which is how a sanitizer's finding fails a test.
stop_daemon() {
	local pid=${DAEMON_PID:-}
	DAEMON_PID=
	[ -n "$pid" ] || return 0
	kill -CONT "$pid"
	kill "$pid"
	wait "$pid"
}

# Stops a daemon that a client has started.
stop_detached() {
	local pid
	pid=$(JITC_AUTOSTART=0 counter pid 2>/dev/null) || return 0
	if [ -n "$pid" ] && [ "$pid" != "${DAEMON_PID:-}" ]; then
		kill "$pid"
		wait_until has_exited "$pid"
	fi
}

kill_daemon() {
	kill -KILL "$DAEMON_PID"
	wait "$DAEMON_PID" 2>/dev/null || true
	DAEMON_PID=
}

# restart_daemon [OPTION...]: with the last options, unless others are given.
restart_daemon() {
	stop_daemon
	if [ $# -gt 0 ]; then start_daemon "$@"; else start_daemon "${DAEMON_OPTIONS[@]}"; fi
}

# holds [JQ OPTION...] CONDITION: the JSON on standard input meets it.
holds() {
	local json
	json=$(cat)
	jq -e "$@" <<<"${json:-no output}" >/dev/null || { echo "not ${*: -1}: $json" >&2 && false; }
}

# counter NAME: a figure of `jitcctl stats --json`.
counter() { jitcctl stats --json | jq -r ".$1"; }
counter_is() { [ "$(counter "$1")" = "$2" ]; }

# as_user UID COMMAND...: needs root, and a build tree that the user can read.
as_user() { setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"; }

needs_program() { type -P "$1" >/dev/null || skip "$1 is not installed"; }
needs_hip() { [ -e /usr/include/hip/hip_runtime.h ] || skip "libamdhip64-dev is not installed"; }
needs_cuda() { [ -e /usr/local/cuda/include/cuda_fp16.h ] || skip "the CUDA toolkit is not installed"; }

needs_namespaces() {
	unshare --mount --pid --fork true 2>/dev/null || skip "needs the right to make namespaces"
}

needs_other_users() {
	[ "$(id -u)" = 0 ] || skip "acting as other users needs root"
	# The checkout may be in a folder that only its owner can enter.
	mkdir -p "$SCRATCH/bin"
	cp "$JITC_BUILD/bin/jitcctl" "$SCRATCH/bin"
	PATH=$SCRATCH/bin:$PATH
}

# cache_of FILE [ARGUMENT...]: compile for gfx1030 into out.elf, and print "hit" or "miss".
cache_of() { jitcctl compile --target gfx1030 --json -o out.elf "$@" | jq -r .cache; }

# expect_fresh hit|miss FILE [ARGUMENT...]: as cache_of, and the answer must equal --no-cache's.
expect_fresh() {
	jitcctl compile --target gfx1030 --json -o out.elf "${@:2}" >cached.json
	jitcctl compile --target gfx1030 --json -o fresh.elf --no-cache "${@:2}" >fresh.json
	[ "$(jq -r .cache cached.json)" = "$1" ] && cmp out.elf fresh.elf &&
		diff <(jq 'del(.cache, .compile_us)' cached.json) <(jq 'del(.cache, .compile_us)' fresh.json)
}

jobs_are() { [ "$(jitcctl stats --json | jq "[.jobs[] | select(.state == \"$1\")] | length")" = "$2" ]; }

# in_background COMMAND...: its id is in $!, and it is killed at the end of the test.
in_background() {
	"$@" 3>&- &
	BACKGROUND+=($!)
}
