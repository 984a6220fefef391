#!/usr/bin/env bats
# Reading ahead, on a real Redis. A program that must not overtake it waits for the file "go".

load helpers
load cluster

# job NODE STEP...: the steps of tests/tools/start-up.c, in a job whose command line never changes.
job() { STEPS="${*:2}" on "$1" jitcctl run -- sh -c "${SCRIPT:-\$TOOLS/start-up \$STEPS}"; }

# first_job STEP...: on a machine of its own, which then goes away.
first_job() {
	local node=first$((++FIRST_NODES))
	start_node "$node"
	touch go
	job "$node" "$@" >first.out
	rm go
	stop_node "$node"
}

# held COUNT NODE COMMAND...: lets the command go on once that many entries have been read ahead.
held() {
	in_background "${@:3}" >out
	wait_until on "$2" counter_is read_ahead "$1"
	touch go
	wait $!
	rm go
}

# next_job COUNT STEP...: on a new machine, $NODE, which must read that many entries ahead.
next_job() {
	NODE=next$((++NEXT_NODES))
	start_node "$NODE"
	held "$1" "$NODE" job "$NODE" await=go "${@:2}"
	on "$NODE" counter_is read_ahead "$1"
}

stats_hold() { on "$1" jitcctl stats --json | holds "$2"; }
writes() { redis info commandstats | sed -n 's/^cmdstat_set:calls=\([0-9]*\).*/\1/p' | grep . || echo 0; }

@test "the entries of a job of several processes are there before it asks, and nothing is written" {
	start_redis
	# shellcheck disable=SC2016
	SCRIPT='$TOOLS/start-up $STEPS blobs=1-300 & $TOOLS/start-up $STEPS kernels=1-3; wait'
	first_job
	redis config resetstat
	next_job 303
	[ "$(sort out)" = $'3 hits, 0 misses\n300 hits, 0 misses' ]
	stats_hold "$NODE" '.remote_waits == 0 and .read_ahead_used == 303 and .hit_sources == { remote: 303 }'
	on "$NODE" jitcctl stats | grep 'Read ahead  *303 .*303 used'

	# What the store has is not fetched again.
	job "$NODE"
	stats_hold "$NODE" '.read_ahead == 303 and .misses == 0'
	[ "$(writes)" = 0 ]
}

@test "a program without jitcctl run, or with new arguments, is known by its first key" {
	start_redis
	start_node a
	on a "$TOOLS/start-up" blobs=1-40
	on a jitcctl wait
	start_node b
	held 38 b on b "$TOOLS/start-up" blobs=1-2 await=go blobs=3-40
	stats_hold b '.remote_waits == 2 and .hits == 40 and .read_ahead_used == 38'

	first_job blobs=101-140
	start_node c
	held 38 c on c jitcctl run -- "$TOOLS/start-up" blobs=101-102 await=go blobs=103-140
	stats_hold c '.remote_waits == 2 and .hits == 40'
}

@test "a request joins what is being fetched, so that each object is read once" {
	start_redis
	first_job kib=256 blobs=1-40
	far_link "$SCRATCH/redis" 100 0
	REMOTE=redis://127.0.0.1:$FAR_PORT start_node b
	redis config resetstat
	[ "$(job b kib=256 blobs=1-40)" = '40 hits, 0 misses' ]
	local sent
	sent=$(redis info stats | sed -n 's/^total_net_output_bytes:\([0-9]*\).*/\1/p')
	((sent > 40 * 256 * 1024 && sent < 41 * 256 * 1024))
	stats_hold b '.read_ahead > 0'
}

@test "a list takes new keys at once, and drops those that three runs have not asked for" {
	start_redis
	first_job blobs=1-10
	next_job 10 blobs=1-4 blobs=11-12
	[ "$(<out)" = '4 hits, 2 misses' ]
	next_job 12 blobs=1-4 blobs=11-12
	next_job 12 blobs=1-4 blobs=11-12
	next_job 6 blobs=1-4 blobs=11-12
	stats_hold "$NODE" '.remote_waits == 0 and .entries == 6'
}

@test "a wrong guess costs remote-read-ahead at most, a right one makes room, and 0 turns it off" {
	start_redis
	first_job kib=255 blobs=1-20
	start_node right --remote-read-ahead 1M --remote-read-only yes
	in_background job right kib=255 await=start blobs=1-3 await=end
	wait_until on right counter_is read_ahead 4
	touch start
	wait_until on right counter_is read_ahead 7
	touch end
	wait $!

	start_node wrong --remote-read-ahead 1M
	held 4 wrong job wrong await=go blobs=100-110
	on wrong counter_is read_ahead 4
	on right counter_is read_ahead 7

	start_node off --remote-read-ahead 0
	job off kib=255 blobs=1-20
	stats_hold off '.read_ahead == 0 and .remote_waits == 20 and .hits == 20'
}

@test "guesses that have grown, and are small only while compressed, are not all unpacked" {
	start_redis
	first_job blobs=1-5
	# Entries are larger than lists.
	for object in $(redis keys 'jitc*'); do
		(($(redis strlen "$object") < 4096)) || redis del "$object"
	done
	start_node a --remote-read-ahead 0
	on a jitcctl run -- "$TOOLS/start-up" zeros=$((33 * 1024)) blobs=1-5
	next_job 2 zeros=$((33 * 1024)) blobs=1-5
	[ "$(<out)" = '5 hits, 0 misses' ]
}

@test "a guess that Redis refuses does not cost those that were sent with it" {
	start_redis
	first_job blobs=1-5
	local rules=() refused=''
	for object in $(redis keys 'jitc*'); do
		if [ -z "$refused" ] && (($(redis strlen "$object") > 4096)); then
			refused=$object
		else
			rules+=("~$object")
		fi
	done
	redis acl setuser default resetkeys '~jitc-probe' "${rules[@]}"
	start_node b --remote-read-only yes
	held 4 b job b await=go
}

@test "a guess brings back no removed blob, and no code for another machine's CPU" {
	start_redis
	echo 'kernel void k(global int *p) { *p = 1; }' >k.cl
	# shellcheck disable=SC2016
	SCRIPT='$TOOLS/start-up $STEPS; [ -e idle ] || { jitcctl compile k.cl --target host -o k.o
		$TOOLS/blobs steps make=one; $TOOLS/start-up blobs=1; }'
	first_job
	touch idle
	start_node b --worker "$SCRATCH/none"
	on b "$TOOLS/blobs" steps remove
	held 1 b job b await=go
	on b jitcctl list --json | holds 'map(.name) == ["blob 1"]'
}

@test "a list is its user's alone, and a forged one is ignored" {
	[ "$(id -u)" = 0 ] || skip "acting as other users needs root"
	start_redis
	first_job blobs=1-5
	cp "$TOOLS/start-up" .
	start_node b
	on b as_user 65534 ./start-up blobs=1-5
	stats_hold b '.read_ahead == 0 and .hits == 0'

	# Entries are larger than lists.
	for object in $(redis keys 'jitc*'); do
		(($(redis strlen "$object") > 4096)) || redis setrange "$object" 150 forged
	done
	start_node c
	[ "$(job c blobs=1-5)" = '5 hits, 0 misses' ]
	on c counter_is read_ahead 0
	next_job 5 blobs=1-5
}

@test "a batch's requests are overtaken, or served from the store, and count for the list" {
	start_redis
	first_job batch=1-70
	redis config resetstat
	next_job 70 batch=1-70
	stats_hold "$NODE" '.read_ahead_used == 70 and .remote_waits == 0'
	far_link "$SCRATCH/redis" 100 0
	REMOTE=redis://127.0.0.1:$FAR_PORT start_node far
	[ "$(job far batch=1-70)" = '70 hits, 0 misses' ]
	stats_hold far '.read_ahead > 0'
	[ "$(writes)" = 0 ]
}

@test "a kept directory's files are fetched side by side" {
	start_redis
	start_node a
	# shellcheck disable=SC2016
	local script='[ -e kept/1 ] || for n in 1 2 3 4; do head -c 8M /dev/urandom >kept/$n; done'
	on a jitcctl run --keep-dir kept -- sh -c "$script"
	mv kept before
	far_link "$SCRATCH/redis" 100 0
	REMOTE=redis://127.0.0.1:$FAR_PORT start_node b
	on b jitcctl run --keep-dir kept -- sh -c "$script"
	diff -r before kept
	stats_hold b '.read_ahead_used >= 2'
}
