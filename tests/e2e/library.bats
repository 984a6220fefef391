#!/usr/bin/env bats
# libjitc-client. The scenarios are in tests/tools.

load helpers
load linking

@test "bad arguments get an error that says why" {
	start_daemon
	"$TOOLS/api" bad-arguments
}

@test "requests from older and newer headers" {
	start_daemon
	"$TOOLS/api" struct-sizes
}

@test "results, rejected ones too, and the toolchain's identity" {
	start_daemon
	"$TOOLS/api" results
}

@test "a batch answers each request, and compiles each key once" {
	start_daemon
	"$TOOLS/api" batch
}

@test "a large batch takes stored results of any size through shared memory, and counts each once" {
	"$TOOLS/batches" sizes
}

@test "a large batch is served where there is no memory to share" {
	"$TOOLS/batches" without-window --shared-memory 0
	JITC_CACHE_DIR=$SCRATCH/other "$TOOLS/batches" without-window --user-memory 15M
}

@test "a large batch checks each request's headers, in its own directory" {
	"$TOOLS/batches" headers
}

@test "keep_waiting cancels a batch" {
	"$TOOLS/batches" cancelled
}

@test "a pane is refused unless it is free, and a window ends with its client" {
	"$TOOLS/batches" misuse
}

@test "a queue can be polled, cancelled and given priorities" {
	start_daemon --workers 1
	"$TOOLS/api" priorities
}

@test "statistics count all that came before, at every moment" {
	start_daemon
	"$TOOLS/api" statistics
}

@test "a request times out, and its compile is cancelled" {
	start_daemon
	"$TOOLS/api" timeout
}

@test "a client outlives its daemon, whose shared memory stops serving" {
	"$TOOLS/api" restart
}

@test "a stopped daemon costs one wait for all calls and clients, until it goes on" {
	timeout 60 "$TOOLS/silence" once
}

@test "short timeouts find out a stopped daemon too, and its successor is used at once" {
	timeout 60 "$TOOLS/silence" short-timeouts
}

@test "a stopped daemon with a full backlog costs one wait" {
	timeout 60 "$TOOLS/silence" full-backlog
}

@test "the wait for a full backlog ends, however many daemons have stopped" {
	timeout 60 "$TOOLS/silence" many
}

@test "a long compile and a long wait for a lease are not taken for a stopped daemon" {
	timeout 60 "$TOOLS/silence" patience
}

@test "hits in shared memory are counted, end with a purge, and need no daemon's answer" {
	"$TOOLS/api" shared-memory
}

@test "shared memory is never read half-written" {
	start_daemon --shared-memory 512K
	"$TOOLS/blobs" churn
}

@test "shared memory cannot be tampered with" {
	start_daemon
	"$TOOLS/wire" tamper
}

@test "with no shared memory, everything is still served" {
	start_daemon --shared-memory 0
	"$TOOLS/api" batch
	"$TOOLS/blobs" leases
}

@test "threads share a client and a result, and leak no descriptor" {
	start_daemon
	"$TOOLS/crowd" threads
}

@test "after a fork, and after all descriptors are closed and reused" {
	start_daemon
	"$TOOLS/crowd" fork
}

@test "a plain blob is set, replaced and got" {
	start_daemon
	"$TOOLS/blobs" plain
}

@test "a lease ends with its commit, its release, its deadline or its holder" {
	start_daemon
	"$TOOLS/blobs" leases
}

watches_no_process() { [ -z "$(find "/proc/$DAEMON_PID/fd" -lname '*pidfd*')" ]; }

@test "a lease and a compile end with their process, though a child keeps its sockets" {
	start_daemon --compile-timeout 1h
	timeout 60 "$TOOLS/blobs" forked
	wait_until watches_no_process
}

@test "those who wait for a blob that nobody can store do not take turns to fail" {
	start_daemon
	"$TOOLS/blobs" given-up
}

@test "a blob depends on the files of its lease" {
	start_daemon
	"$TOOLS/blobs" files
}

@test "files can be added after the compile, unless they changed during it" {
	start_daemon
	"$TOOLS/blobs" files-after
}

@test "a driver's name is part of a key only if the key is scoped" {
	start_daemon
	"$TOOLS/blobs" scoped
}

@test "removing or replacing a blob takes every variant of its key, and no other driver's" {
	start_daemon
	"$TOOLS/blobs" steps remove driver=other make=theirs driver=mine header=1 make=one header=2 make=two \
		get=two get=two get=two remove miss header=1 miss make=again get=again
	restart_daemon
	"$TOOLS/blobs" steps get=again header=2 miss make=two get=two replace=new get=new header=1 get=new
	restart_daemon
	rm a.h
	"$TOOLS/blobs" steps get=new remove miss driver=other get=theirs
	jitcctl stats --json | holds '.entries == 1 and .miss_reasons.removed == 5'
	jitcctl list --json | jq -s flatten | holds 'length == 1'
	jitcctl verify --json | holds '.entries == 1 and .damaged == 0'
	jitcctl export --json all.bundle | holds '.entries == 1'
}

@test "a blob is replaced in one step" {
	start_daemon
	timeout 60 "$TOOLS/blobs" replacing
}

@test "a bundle does not bring back a removed blob, until a purge" {
	start_daemon
	"$TOOLS/blobs" steps header=1 make=bad
	jitcctl export app.bundle
	jitcctl purge --all
	restart_daemon --bundle app.bundle
	"$TOOLS/blobs" steps get=bad remove miss
	restart_daemon
	"$TOOLS/blobs" steps miss replace=good
	restart_daemon
	"$TOOLS/blobs" steps get=good get=good get=good get=good remove
	local i
	for i in {2..10}; do "$TOOLS/blobs" steps "header=$i" "make=$i"; done
	restart_daemon
	"$TOOLS/blobs" steps header=1 miss
	jitcctl purge --all
	"$TOOLS/blobs" steps get=bad
}

@test "a result that is not used is a miss with its reason, whether from disk or shared memory" {
	start_daemon
	"$TOOLS/blobs" steps make=one
	restart_daemon
	"$TOOLS/blobs" steps refuse=bad refuse=bad refuse=bad refuse=bad retry=unfit
	restart_daemon
	jitcctl stats --json | holds '.targets.mine | .hits == 0 and .saved_us == 0 and .misses == 5 and
		.hit_sources == {} and .miss_reasons == {new: 1, unused: 4} and .unused == {bad: 4, unfit: 1}'
	jitcctl stats | grep -A 1 '^FOUND BUT NOT USED BECAUSE' | grep -E '^bad +4$'
	jitcctl stats --prometheus | grep -cE '^jitc_(retracted_)?hits_total.*"mine"} 5$' | grep -x 2
	"$TOOLS/blobs" steps get=one
	jitcctl stats --json | holds '.hits == 1 and .hit_sources == {disk: 1}'
}

@test "asking for a plain blob's size is no hit" {
	start_daemon
	jitcctl run --summary -- "$TOOLS/blobs" plain 2>summary
	grep -x 'jitc: blob: 20 hits, 1 miss, 0 us saved' summary
	jitcctl stats --json | holds '.hits == 20 and .misses == 1 and .unused == {}'
}

@test "the summary counts the library's blobs and compiles under their driver or target" {
	start_daemon
	jitcctl run --summary -- "$TOOLS/blobs" steps make=one get=one get=one get=one refuse=$'bad\nh 1' bypass 2>summary
	grep '^jitc: 3 hits, 2 misses, 1 passed through' summary
	grep -E '^jitc: mine: 3 hits, 2 misses, [1-9][0-9.]* m?s saved$' summary
	grep -x 'jitc: 1 found but not used: mine: bad h 1' summary
	grep -x 'jitc: 1 passed through: mine: too small' summary

	local scenario
	for scenario in results batch priorities; do
		JITC_CACHE_DIR=$SCRATCH/$scenario restart_daemon --workers 1
		jitcctl run --summary -- "$TOOLS/api" "$scenario" 2>summary
		grep -E "^jitc: gfx1030: $(counter hits) hits?, $(counter misses) miss" summary
	done
}

@test "C and C++ take the initializers without a warning, and the library gives its version" {
	start_daemon
	cat >main.c <<'END'
#include <jitc.h>
#include <stdio.h>
int main(void)
{
    jitc_options options = JITC_OPTIONS_INIT;
    jitc_request request = JITC_REQUEST_INIT;
    jitc_blob_key key = JITC_BLOB_KEY_INIT;
    jitc_client *client;
    jitc_result *result, *blob;
    jitc_lease *lease;
    key.data = request.source = "kernel void k(void) {}";
    key.size = request.source_size = 22;
    request.target = "gfx1030";
    if (jitc_open(&options, &client) || jitc_compile(client, &request, &result) ||
        jitc_blob_acquire(client, &key, &blob, &lease))
        return 1;
    puts(jitc_version());
    jitc_lease_free(lease);
    jitc_result_free(result);
    jitc_close(client);
    return 0;
}
END
	local compiler
	for compiler in 'cc -std=c99' 'clang-22 -std=c99' {g++,clang++-22}' -x c++ -std=c++'{11,20}; do
		# shellcheck disable=SC2086 # several words
		$compiler -Wall -Wextra -pedantic -Werror -I "$ROOT/client/include" -c main.c
		link_with_client main.o
		[ "$(./main)" = "$(sed -n 's/^VERSION := //p' "$ROOT/Makefile")" ]
	done
}

@test "a daemon of another protocol version is named" {
	"$TOOLS/wire" newer-daemon
}

@test "a daemon that closes during an upload does not kill the application" {
	"$TOOLS/wire" closing-daemon
}
