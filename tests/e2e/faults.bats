#!/usr/bin/env bats
# Compilers that crash or hang, peers that misbehave, and the limits.

load helpers

setup() {
	common_setup
	echo 'kernel void k(global int *x) { *x = 1; }' >k.cl
}

still_serves() { [ "$(cache_of k.cl -- "-DN=$((++SERVED))")" = miss ]; }

@test "a crash is its own error, is tried once, and is not stored" {
	start_daemon
	for kind in crash llvm_fatal_error; do
		echo "#pragma clang __debug $kind" >crash.cl
		run -3 jitcctl compile crash.cl --target gfx1030
		[[ $output == *crashed* ]]
	done
	counter_is failures 2
	counter_is entries 0
	still_serves
}

@test "a hang is its own error for all who wait, and others are served meanwhile" {
	start_daemon --compile-timeout 3 --workers 2
	"$TOOLS/crowd" endless >hang.cl
	in_background jitcctl compile hang.cl --target gfx1030 2>first
	first=$!
	wait_until jobs_are compiling 1
	still_serves
	run -3 jitcctl compile hang.cl --target gfx1030
	[[ $output == *"compile-timeout limit of 3 seconds"* ]]
	wait_until has_exited "$first"
	grep -q compile-timeout first
	counter_is entries 1
}

@test "the memory cap is its own error" {
	[ -z "${SANITIZE:-}" ] || skip "a sanitizer's own memory cannot be capped"
	start_daemon --worker-memory 400M
	{
		echo '#define TWICE(x) x x'
		printf 'TWICE(%.0s' {1..34}
		printf 'word'
		printf ')%.0s' {1..34}
	} >bomb.cl
	run -3 jitcctl compile bomb.cl --target gfx1030
	[[ $output == *"worker-memory limit of 400 MiB"* ]]
	counter_is entries 0
	still_serves
}

@test "a worker that is killed from outside costs no request" {
	start_daemon
	"$TOOLS/crowd" endless >hang.cl
	in_background jitcctl compile hang.cl --target gfx1030 2>complaint
	client=$!
	kill_workers() { pgrep -P "$DAEMON_PID" | xargs -r kill -KILL; }
	wait_until jobs_are compiling 1
	kill_workers
	still_serves
	is_running "$client"
	[ ! -s complaint ]
}

@test "a worker's empty, cut or misnamed output is an error and no entry" {
	cp "$TOOLS/faulty-worker" .
	ln -s "$JITC_BUILD/libexec/jitc/jitc-worker" real-worker
	start_daemon --worker faulty-worker
	for fault in nothing half-frame empty-record half-record other-identity; do
		printf %s "$fault" >fault
		run -3 jitcctl compile k.cl --target gfx1030
		[[ $output == *"no result"* || $output == *malformed* ]]
		counter_is entries 0
	done
	expect_fresh miss k.cl
}

@test "with no compiler the error says so, and one that comes later is found" {
	start_daemon --worker worker
	run -3 jitcctl compile k.cl --target gfx1030
	[[ $output == *"no compiler can be started"*"$SCRATCH/worker"* ]]
	ln -s "$JITC_BUILD/libexec/jitc/jitc-worker" worker
	wait_until jitcctl compile k.cl --target gfx1030
}

@test "a source or a header over its limit is refused by name" {
	start_daemon
	truncate -s 65M big.cl
	run -3 jitcctl compile big.cl --target gfx1030
	[[ $output == *"64 MiB"* ]]
	truncate -s 129M big.h
	echo '#include "big.h"' >includes.cl
	run -3 jitcctl compile includes.cl --target gfx1030
	[[ $output == *"include size limit of 128 MiB"* ]]
	counter_is entries 0
	still_serves
}

@test "connections, queued requests and memory are limited for each user" {
	start_daemon --max-connections 3 --max-requests 4 --user-memory 2M
	"$TOOLS/wire" connections 3
	"$TOOLS/wire" hoard
	run -3 "$TOOLS/crowd" hog 5
	[[ $output == *"max-requests limit of 4"* ]]
	wait_until jobs_are compiling 0
	still_serves
}

@test "a user over the memory limit still gets hits from the disk" {
	start_daemon --user-memory 1M --workers 1
	printf 'kernel void k(void) {} %31000s\n' '' | tee stored.cl >new.cl
	[ "$(cache_of stored.cl)" = miss ]
	restart_daemon
	in_background "$TOOLS/wire" fill-memory
	wait_until test -e full
	[ "$(cache_of stored.cl)" = hit ]
	run -3 jitcctl compile new.cl --target gfx1030
	[[ $output == *user-memory* ]]
	run -3 jitcctl compile stored.cl --target gfx1030 --no-cache
	[[ $output == *user-memory* ]]
}

@test "malformed frames and other versions are answered, and the daemon keeps serving" {
	start_daemon
	"$TOOLS/wire" malformed
	still_serves
}

@test "a client that never reads holds little memory" {
	start_daemon
	"$TOOLS/wire" never-read "$DAEMON_PID"
}

@test "a large frame's buffer is not kept for the byte after it" {
	start_daemon
	"$TOOLS/wire" leave-remainders "$DAEMON_PID"
}

@test "many who wait for one large answer share it" {
	start_daemon --user-memory 20M
	"$TOOLS/wire" share-answer
}

@test "a compiler that is there but cannot start lets in no other toolchain's entries" {
	start_daemon
	[ "$(cache_of k.cl)" = miss ]
	printf '#!/bin/sh\necho broken >&2\nexit 1\n' >worker
	chmod +x worker
	restart_daemon --worker worker
	run -3 jitcctl compile k.cl --target gfx1030
	[[ $output == *"no compiler can be started"*broken* ]]
}

@test "a result is not kept under another request's key" {
	start_daemon
	"$TOOLS/wire" wrong-key
}
