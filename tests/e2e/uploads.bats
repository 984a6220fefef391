#!/usr/bin/env bats
# A remote from variables alone, the wait for uploads, and jitcctl push, on a real Redis.
# shellcheck disable=SC2016 # scripts for other shells

load helpers
load numbered
load cluster

is_holding_writes() { redis info clients | grep -q '^blocked_clients:[1-9]'; }
has_entries() { (($(on "$1" counter entries) >= $2)); }

# on_demand NAME COMMAND...: with a daemon that the command starts, and that ends with it.
on_demand() {
	local status=0
	JITC_AUTOSTART=1 on "$@" || status=$?
	on "$1" stop_detached
	return "$status"
}

# all_hit STEP...: on a new machine.
all_hit() {
	start_node checker
	[[ $(on checker "$TOOLS/start-up" "$@") == *' 0 misses' ]]
	stop_node checker
	rm -rf checker.cache
}

@test "two variables give a remote to a daemon that starts on demand, whatever the folder" {
	start_redis
	rm config/jitc/jitcd.conf
	export JITC_REMOTE=$REMOTE JITC_REMOTE_SECRET_FILE=secret
	run -0 on_demand a jitcctl run -- sh -c 'cd / && $TOOLS/start-up blobs=1-3'
	[ "$output" = '0 hits, 3 misses' ]
	[ "$(on_demand b "$TOOLS/start-up" blobs=1-3)" = '3 hits, 0 misses' ]

	JITC_REMOTE_TIMEOUT=soon run -0 on_demand c jitcctl run -- true
	[[ $output == *'without the cache'*JITC_REMOTE_TIMEOUT*soon* ]]
	JITC_REMOTE_SECRET_FILE='' run -0 on_demand c jitcctl run -- true
	[[ $output == *JITC_REMOTE_SECRET_FILE* ]]
}

@test "run, push and doctor say when the running daemon has another remote, or none" {
	start_redis
	start_daemon
	JITC_REMOTE=$REMOTE run -0 jitcctl run -- true
	[[ $output == *'JITC_REMOTE is not used'*'with no remote'* ]]
	run -3 jitcctl push
	[[ $output == *'has no remote'* ]]
	stop_daemon

	start_node a
	JITC_REMOTE=$REMOTE run -0 on a jitcctl run -- true
	[ -z "$output" ]
	JITC_REMOTE_NAMESPACE=team run -0 on a jitcctl run -- true
	[[ $output == *'JITC_REMOTE_NAMESPACE is not used'* ]]
	for command in push doctor; do
		JITC_REMOTE=unix://$SCRATCH/other run -3 on a jitcctl $command
		[[ $output == *"JITC_REMOTE is not used"*"with $REMOTE"* ]]
	done
}

@test "remote-namespace names a uid without a name, and keeps a daemon's other users apart" {
	needs_other_users
	needs_namespaces
	start_redis
	cp "$TOOLS/start-up" bin
	start_node named
	on named start-up blobs=1
	on named jitcctl wait
	for node in a b; do start_node $node --remote-namespace root; done
	[ "$(on a as_user 54321 start-up blobs=1)" = '0 hits, 1 misses' ]
	on a as_user 54321 jitcctl wait
	[ "$(on b as_user 54322 start-up blobs=1)" = '0 hits, 1 misses' ]
	[ "$(on b as_user 54321 start-up blobs=1)" = '1 hits, 0 misses' ]

	on named as_user 54321 start-up blobs=2
	run -3 on named as_user 54321 jitcctl wait
	[[ $output == *'1 entry was not uploaded'*remote-namespace* ]]

	# shellcheck disable=SC2317 # start_node calls it
	jitcd() { exec unshare --map-user=54323 jitcd "$@"; }
	start_node own --remote-namespace root
	[ "$(on own start-up blobs=1)" = '1 hits, 0 misses' ]
}

@test "without a remote that takes uploads, run becomes the program" {
	start_redis
	is_same_process() { [ "$(on "$1" sh -c 'echo $$; exec jitcctl run "$@" -- sh -c "echo \$\$"' - "${@:2}" | uniq | wc -l)" = 1 ]; }
	REMOTE='' start_node none
	start_node reader --remote-read-only yes
	start_node writer
	is_same_process none
	is_same_process reader
	is_same_process writer --upload-timeout 0
	run ! is_same_process writer
	[ -z "$(on none jitcctl run -- sh -c 'echo $JITC_PROGRAM')" ]
}

@test "run and wait end once more than the queue holds has been uploaded" {
	start_redis
	start_node a
	# Nothing is asked of the remote here, since a lease would be a write too.
	redis client pause 600000 write
	in_background on a jitcctl run -- sh -c 'for n in $(seq 10); do $TOOLS/blobs steps driver=$n large=$n; done; exit 7'
	local job=$! status=0
	wait_until has_entries a 10
	in_background on a jitcctl wait
	wait_until is_holding_writes
	is_running $job
	is_running $!
	redis client unpause
	wait $!
	wait $job || status=$?
	[ $status = 7 ]
	[ "$(for object in $(redis keys 'jitc*'); do redis strlen "$object"; done | grep -c '.......')" = 10 ]
}

@test "at the deadline, or when told to end, run keeps the program's status" {
	start_redis
	start_node a
	redis client pause 600000 write
	run -7 on a jitcctl run --upload-timeout 0.2 -- sh -c '$TOOLS/blobs steps replace=one; exit 7'
	[[ $output == *'not done at the deadline of 200'*ms ]]
	JITC_UPLOAD_TIMEOUT=0.2 run -3 on a jitcctl wait
	[[ $output == *'not done at the deadline'* ]]
	JITC_UPLOAD_TIMEOUT=soon run -2 on a jitcctl run -- true

	JITC_SOCKET=a.socket in_background jitcctl run --summary -- sh -c 'exit 9' 2>err
	local job=$! status=0
	wait_until grep -q '0 hits' err
	kill -USR1 $job
	kill -TERM $job
	wait $job || status=$?
	[ $status = 9 ]
	redis client unpause
	on a jitcctl wait
}

@test "an upload that a failure cuts off is sent again, and one that is refused is reported" {
	start_redis
	start_node a
	redis client pause 600000 write
	on a "$TOOLS/blobs" steps replace=one
	wait_until is_holding_writes
	kill -KILL "$(pgrep -P "${NODES[a]}" jitc-remote)"
	wait_until grep -q 'skipping the remote' "$DAEMON_LOG"
	redis flushall &
	redis client unpause
	wait $!
	wait_until on a jitcctl wait
	start_node b
	on b "$TOOLS/blobs" steps get=one

	redis config set maxmemory 1
	run -0 on a jitcctl run -- "$TOOLS/blobs" steps replace=two
	[[ $output == *'1 entry was not uploaded: cannot publish: OOM'* ]]
}

@test "run says so if the daemon has died with its uploads, which a scheduler's signal does not cause" {
	start_redis
	export JITC_REMOTE=$REMOTE JITC_REMOTE_SECRET_FILE=secret
	local script='kill -$0 $(jitcctl stats --json | jq .pid); $TOOLS/start-up blobs=1 >/dev/null'
	run -0 on_demand a jitcctl run -- sh -c "$script" USR1
	[ -z "$output" ]
	run -0 on_demand a jitcctl run -- sh -c "$script" KILL
	[[ $output == *'the daemon ended'*'jitcctl push'* ]]
}

@test "push uploads what the remote lacks, except imports, and replaces nothing" {
	start_redis
	REMOTE='' start_node other
	on other "$TOOLS/start-up" blobs=2001 kernels=9
	REMOTE='' start_node warm
	on other jitcctl export - | on warm jitcctl import -
	on warm "$TOOLS/start-up" kib=1 blobs=1-1100 kernels=1-2
	on warm "$TOOLS/blobs" steps replace=old
	stop_node warm

	start_node newer
	on newer "$TOOLS/blobs" steps replace=new
	on newer jitcctl wait
	start_node warm
	on warm jitcctl push --target gfx1030 --json | holds '. == { uploaded: 2, present: 0, imported: 1, failed: 0 }'
	run -0 on warm jitcctl push
	[[ $output == "Uploaded 1100 entries to $REMOTE, which had 3 already"*'Left out 2 imported entries'* ]]
	all_hit kib=1 blobs=1-1100 kernels=1-2
	start_node cold
	on cold "$TOOLS/blobs" steps get=new
	[ "$(on cold "$TOOLS/start-up" blobs=2001 kernels=9)" = '0 hits, 2 misses' ]
}

@test "push fails if the remote is full, gone or read-only" {
	start_redis
	REMOTE='' start_node a
	on a "$TOOLS/start-up" blobs=1-3
	stop_node a
	start_node a --remote-read-only yes
	run -3 on a jitcctl push
	[[ $output == *read-only* ]]
	stop_node a

	start_node a --remote-timeout 1
	redis config set maxmemory 1
	run -3 on a jitcctl push
	[[ $output == *'Uploaded 0 entries'*'3 entries were not uploaded'*OOM* ]]
	kill_server "$REDIS_PID"
	run -3 on a jitcctl push
	[[ $output == *'the remote has failed'* ]]
}

# pod NAME COMMAND...: as the only process of a container, with a uid that has no name and a secret
# that is mounted as Kubernetes does it.
pod() {
	unshare --mount --pid --fork --kill-child --mount-proc sh -ec '
		mkdir -p secrets; mount -t tmpfs none secrets; mkdir secrets/..1
		install -m 644 secret secrets/..1; ln -s ..1 secrets/..data; ln -s ..data/secret secrets/secret
		mount -o remount,ro secrets; mount -t tmpfs none /dev/shm
		exec setpriv --reuid "$0" --regid "$0" --clear-groups env -i PATH="$PWD/image/bin:/usr/bin" \
			ASAN_OPTIONS=detect_leaks=0 JITC_SOCKET=/dev/shm/socket JITC_CACHE_DIR=/dev/shm/cache \
			JITC_REMOTE_NAMESPACE=team JITC_REMOTE_SECRET_FILE=secrets/secret JITC_REMOTE_TIMEOUT=60 "$@"' \
		"$1" JITC_REMOTE="$REMOTE" "${@:2}"
}

@test "a container's only process exits after its last compile, and every entry is in the remote" {
	needs_namespaces
	start_redis
	mkdir image
	cp -a "$JITC_BUILD"/{bin,lib,libexec} image
	cp "$TOOLS/start-up" image/bin
	write_kernel 1
	chmod -R a+rX image k1.cl
	far_link "$SCRATCH/redis" 30 0
	REMOTE=redis://127.0.0.1:$FAR_PORT

	[ "$(pod 54321 jitcctl run -- start-up blobs=1-10 kernels=1-3 2>&1)" = '0 hits, 13 misses' ]
	pod 54321 jitcctl compile k1.cl --target gfx1030 -o /dev/shm/out
	[ "$(pod 54322 jitcctl run -- start-up blobs=1-10 kernels=1-3 2>&1)" = '13 hits, 0 misses' ]
	pod 54322 jitcctl compile k1.cl --target gfx1030 -o /dev/shm/out --json | holds '.cache == "hit"'
}

@test "a secret that all may read is taken as Docker mounts it, and from no other read-only place" {
	needs_namespaces
	start_redis
	mkdir folder run
	install -m 644 secret folder/secret
	# shellcheck disable=SC2317 # start_node calls it
	jitcd() {
		exec unshare --mount sh -ec 'mount --bind -o ro folder folder; mount -t tmpfs none run
			touch run/secret; mount --bind -o ro folder/secret run/secret; exec jitcd "$@"' - "$@"
	}
	start_node docker --remote-secret-file run/secret
	on docker "$TOOLS/start-up" blobs=1
	on docker jitcctl wait
	[ "$(stat -f -c %T .)" != tmpfs ] || return 0
	start_node host --remote-secret-file folder/secret
	wait_until on host doctor_says 'open to every user'
}
