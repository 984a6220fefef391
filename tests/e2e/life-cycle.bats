#!/usr/bin/env bats
# Crowds, clients that go away, and starting and stopping the daemon.

load helpers

setup() {
	common_setup
	echo '#define VALUE 1' >a.h
	printf '#include "a.h"\nkernel void k(global int *x) { *x = VALUE; }\n' >k.cl
}

teardown() {
	stop_detached
	common_teardown
}

# all_succeed COUNT COMMAND...: run COUNT of them at once.
all_succeed() {
	local pids=() pid
	for _ in $(seq "$1"); do
		"${@:2}" 3>&- &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
}

@test "32 processes and threads ask for one cold key" {
	start_daemon
	all_succeed 8 "$TOOLS/crowd" one-key 4 >>answers
	[ "$(wc -l <answers)" = 32 ]
	[ "$(sort -u answers | wc -l)" = 1 ]
	counter_is compiles 1
	counter_is hits 31
}

@test "8 processes build the same 1,000 kernels" {
	start_daemon
	all_succeed 8 "$TOOLS/crowd" many-keys 1000
	counter_is compiles 1000
	counter_is entries 1000
}

@test "the first requester is killed while a second waits" {
	start_daemon
	in_background "$TOOLS/crowd" stall k.cl
	first=$!
	wait_until jobs_are reading 1
	cache_of k.cl >second 3>&- &
	second=$!
	waiters_or_done() { [ -s second ] || [ "$(counter 'jobs[0].waiters')" = 2 ]; }
	wait_until waiters_or_done
	kill -KILL "$first"
	wait "$second"
	expect_fresh hit k.cl
}

@test "the first requester is stopped while a second waits" {
	start_daemon
	in_background "$TOOLS/crowd" stall k.cl
	wait_until jobs_are reading 1
	kill -STOP $!
	expect_fresh miss k.cl
}

@test "a stalled client's many compiles do not keep the workers from others" {
	start_daemon --workers 1
	in_background "$TOOLS/crowd" stall k.cl 100
	wait_until jobs_are reading 100
	expect_fresh miss k.cl -- -DOTHER
}

@test "a compile that nobody waits for is cancelled" {
	start_daemon
	in_background "$TOOLS/crowd" hog 1
	wait_until jobs_are compiling 1
	kill -KILL $!
	wait_until jobs_are compiling 0
	counter_is compiles 0
}

# The pipe reaches its end only if no daemon has inherited it.
ask_through_pipe() { jitcctl compile k.cl --target gfx1030 --json 7>&1 2>&1 | jq -r .cache >>answers; }

@test "50 clients start with no daemon" {
	export JITC_AUTOSTART=1
	all_succeed 50 ask_through_pipe
	[ "$(grep -c hit answers)" = 49 ]
	counter_is compiles 1
	[ "$(pgrep -fc -- "--socket $JITC_SOCKET")" = 1 ]
}

@test "the same with a short idle exit, again and again" {
	export JITC_AUTOSTART=1
	echo 'idle-exit = 1ms' >config/jitc/jitcd.conf
	for _ in 1 2; do
		all_succeed 50 ask_through_pipe
		wait_until test ! -e "$JITC_SOCKET"
	done
	[ "$(grep -c hit answers)" = 99 ]
}

@test "a daemon that a client starts inherits nothing" {
	export JITC_AUTOSTART=1
	(
		trap '' ALRM
		LD_LIBRARY_PATH=/nowhere SECRET=1 cache_of k.cl 9>inherited
	)
	pid=$(counter pid)
	run ! grep -qaE 'LD_|SECRET' "/proc/$pid/environ"
	run ! grep -q inherited <(ls -l "/proc/$pid/fd")
	(((16#$(awk '/^SigIgn/ { print $2 }' "/proc/$pid/status") >> 13 & 1) == 0))
	[ "$(readlink "/proc/$pid/cwd")" = / ]
}

@test "a daemon that a pinned, limited client starts is neither" {
	(
		ulimit -St 300
		JITC_AUTOSTART=1 taskset -c 0 jitcctl stats
	)
	pid=$(counter pid)
	grep -q 'Max cpu time *unlimited' "/proc/$pid/limits"
	(($(nproc) == 1)) || [ "$(awk '/^Cpus_allowed_list/ { print $2 }' "/proc/$pid/status")" != 0 ]
}

@test "clients that look for the daemon in two places share the one that has their store" {
	export JITC_AUTOSTART=1
	[ "$(cache_of k.cl)" = miss ]
	[ "$(JITC_SOCKET=$SCRATCH/other cache_of k.cl)" = hit ]
	[ "$(JITC_SOCKET=$SCRATCH/other counter pid)" = "$(counter pid)" ]

	stop_detached
	JITC_SOCKET=$SCRATCH/other
	[ "$(cache_of k.cl)" = hit ]
}

@test "a daemon whose socket is removed makes way for the next" {
	export JITC_AUTOSTART=1
	[ "$(cache_of k.cl)" = miss ]
	first=$(counter pid)
	rm "$JITC_SOCKET"
	[ "$(cache_of k.cl)" = hit ]
	wait_until has_exited "$first"
}

@test "why a daemon could not be started reaches the user" {
	echo 'max-size = lots' >config/jitc/jitcd.conf
	JITC_AUTOSTART=1 run -3 jitcctl compile k.cl --target gfx1030
	[[ $output == *"max-size: expected a size"* ]]
}

@test "with no daemon and no autostart, or with JITC_DISABLE, the error is distinct" {
	run -3 jitcctl compile k.cl --target gfx1030
	[[ $output == *"no daemon answers at $JITC_SOCKET"* ]]
	start_daemon
	JITC_DISABLE=1 run -3 jitcctl compile k.cl --target gfx1030
	[[ $output == *JITC_DISABLE* ]]
}

# in_private_tmp COMMAND...: as a user who has nothing but a /tmp, and no system daemon to find.
in_private_tmp() {
	mkdir -p tree/{bin,libexec/jitc} private
	cp "$JITC_BUILD"/bin/jitc{d,ctl} k.cl a.h tree/bin
	cp "$JITC_BUILD/libexec/jitc/jitc-worker" tree/libexec/jitc
	chmod -R a+rX tree
	# shellcheck disable=SC2016
	unshare --mount --pid --fork --mount-proc sh -ec 'mount --bind tree /mnt; cd /mnt/bin
		for folder in /tmp /var/tmp /run; do mount -t tmpfs none $folder; done
		eval "$PREPARE"; exec setpriv --reuid 4321 --regid 4321 --clear-groups env -i "$@"' sh "$@"
}

# bats test_tags=native
@test "HOME is unset, empty or read-only, and there is no XDG_RUNTIME_DIR" {
	needs_namespaces
	for home in NOTHING= HOME= HOME=/usr; do
		run -0 in_private_tmp "$home" sh -c 'for _ in 1 2; do ./jitcctl compile k.cl -t gfx1030 --json; done'
		[ "$(jq -r .cache <<<"$output" | xargs)" = "miss hit" ]
	done
}

# bats test_tags=native
@test "a fallback folder that someone else has made is refused" {
	needs_namespaces
	PREPARE='mkdir -m 777 /tmp/jitc-4321' run -3 in_private_tmp ./jitcctl compile k.cl -t gfx1030
	[[ $output == *"not yours alone"* ]]
}

@test "socket paths of 107, 108 and 200 bytes" {
	for length in 108 200 107; do
		JITC_SOCKET=$SCRATCH/$(printf "%0$((length - ${#SCRATCH} - 1))d" 0)
		((length > 107)) || break
		run -3 jitcd
		[[ $output == *"$length bytes long; the limit is 107"* ]]
		JITC_AUTOSTART=1 run -3 jitcctl compile k.cl --target gfx1030
		[[ $output == *"$length bytes long; the limit is 107"* ]]
		[ -z "$(find . -type s)" ]
	done
	start_daemon
	[ "$(cache_of k.cl)" = miss ]
}

@test "a second daemon on the same socket refuses, and a stale socket is replaced" {
	start_daemon
	run -3 jitcd --cache-dir other
	[[ $output == *"another daemon is listening"* ]]
	kill_daemon
	start_daemon
	[ "$(cache_of k.cl)" = miss ]
	echo precious >file
	run -3 jitcd --cache-dir other --socket file
	[ "$(cat file)" = precious ]
}

@test "a socket that only a dead daemon's child holds open is replaced" {
	child=$("$TOOLS/wire" leave-socket 2>/dev/null 3>&-)
	start_daemon
	kill "$child"
	[ "$(cache_of k.cl)" = miss ]
}

@test "a clean stop during a compile keeps every entry and statistic" {
	start_daemon
	in_background "$TOOLS/crowd" hog 1
	cache_of k.cl
	cache_of k.cl
	stop_daemon
	[ ! -e "$JITC_SOCKET" ]
	start_daemon
	counter_is hits 1
	[ "$(cache_of k.cl)" = hit ]
}

@test "idle workers exit, and come back when needed" {
	start_daemon --worker-idle 0.2
	cache_of k.cl
	wait_until counter_is workers 0
	wait_until bash -c "! pgrep -P $DAEMON_PID"
	[ "$(cache_of k.cl)" = hit ]
	[ "$(cache_of k.cl -- -DNEW)" = miss ]
}

@test "a restarted daemon knows the toolchain without asking a worker" {
	printf '#!/bin/sh\nexec %s "$@"\n' "$JITC_BUILD/libexec/jitc/jitc-worker" >worker
	chmod +x worker
	start_daemon --worker worker
	cache_of k.cl
	has_note() { jitcctl stats >/dev/null && [ -n "$(sqlite3 cache/cache.db "SELECT 1 FROM notes WHERE name = 'toolchain'")" ]; }
	wait_until has_note

	printf '#!/bin/sh\nexec sleep 600\n' >worker.new
	chmod +x worker.new
	mv worker.new worker
	restart_daemon
	[ "$(cache_of k.cl --timeout 30)" = hit ]
}

@test "200 clients, while the daemon, workers and clients are killed" {
	"$TOOLS/soak" 10 3
	start_daemon
	jitcctl verify
}

@test "a daemon that starts under a hard limit compiles, for later clients too" {
	local limits=('-f 4000000' '-t 1000' '-n 256' '-s 4096' '-u 2000' '-c 0' '-l 0')
	[ -n "${SANITIZE:-}" ] || limits+=('-d 3000000' '-v 6000000')
	for i in "${!limits[@]}"; do
		# shellcheck disable=SC2086
		(ulimit ${limits[i]} && JITC_AUTOSTART=1 jitcctl stats)
		[ "$(cache_of k.cl -- "-DN=$i")" = miss ]
		stop_detached
	done
}

# bats test_tags=native
@test "under a small limit on a file's size the store evicts, and shared memory still serves" {
	(ulimit -f 2048 && JITC_AUTOSTART=1 jitcctl stats)
	counter_is max_bytes $((2 << 20))
	for n in {1..40}; do
		printf 'kernel void k(void) {} // %s\n' "$(head -c 75000 /dev/urandom | base64 -w0)" >big.cl
		[ "$(cache_of big.cl)" = miss ]
	done
	counter_is unstored 0
	(($(counter entries) < n))
	grep -q jitc-hot "/proc/$(counter pid)/maps"
}

# bats test_tags=native
@test "a daemon that a client with a small stack starts has the usual one" {
	(ulimit -Ss 256 && JITC_AUTOSTART=1 jitcctl stats)
	grep -q "Max stack size *$((8 << 20)) " "/proc/$(counter pid)/limits"
}

@test "a worker that uses up its CPU time is replaced, and its compile goes on" {
	start_daemon
	"$TOOLS/crowd" endless >hang.cl
	in_background jitcctl compile hang.cl --target gfx1030
	client=$!
	wait_until jobs_are compiling 1
	[ "$(cache_of k.cl)" = miss ]
	pgrep -P "$DAEMON_PID" | xargs kill -XCPU
	[ "$(cache_of k.cl -- -DNEXT)" = miss ]
	counter_is failures 0
	is_running "$client"
}

# in_job COMMAND...: with a /tmp and a /run of its own, and the scratch folder, at /mnt, in its HOME.
in_job() {
	# shellcheck disable=SC2016
	unshare --mount sh -ec 'mount --bind "$0" /mnt; cd /mnt
		for folder in /tmp /run; do mount -t tmpfs none $folder; done
		exec env -i HOME="/mnt/$JOB_HOME" tree/bin/jitcctl "$@"' "$SCRATCH" "$@"
}

@test "jobs with one HOME and each its own /tmp are all served, by one daemon" {
	needs_namespaces
	mkdir tree
	cp -a "$JITC_BUILD"/{bin,libexec} tree
	JOB_HOME=$(printf 'long%.0s' {1..30})
	export JOB_HOME
	ln -s "$JOB_HOME/.cache/jitc/daemon/socket" "$JITC_SOCKET"

	all_succeed 4 in_job compile k.cl --target gfx1030
	counter_is compiles 1
	counter_is hits 3
	first=$(counter pid)
	kill -KILL "$first"
	wait_until has_exited "$first"
	in_job compile k.cl --target gfx1030 --json -- -DNEXT | holds '.cache == "miss"'
	in_job compile k.cl --target gfx1030 --json -- -DNEXT | holds '.cache == "hit"'
}
