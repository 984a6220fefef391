#!/usr/bin/env bats
# The remote tier, on a real Redis. tests/full/s3.bats has S3 and HTTP.
# Each test sets $REMOTE for itself.
# shellcheck disable=SC2030,SC2031

load helpers
load numbered
load cluster

objects() { redis keys 'jitc-*' | grep -v '\.lease$' | grep .; }
has_objects() { [ "$(objects | wc -l)" = "$1" ]; }
has_leases() { [ "$(redis keys '*.lease' | grep -c .)" = "$1" ]; }
calls_of() { redis info commandstats | sed -n "s/^cmdstat_$1:calls=\([0-9]*\).*/\1/p" | grep . || echo 0; }
has_had() { [ "$(calls_of "$2")" -ge "$1" ]; }
lasts_longer_than() { [ "$(redis ttl "$(objects)")" -gt "$1" ]; }
is_skipped() { doctor_says 'is skipped'; }
has_recovered() { doctor_says "$REMOTE" && ! is_skipped; }

# stall NODE: its worker, left in $WORKERS, stops.
stall() {
	[ "$(on "$1" build 0)" = miss ]
	wait_until has_leases 0
	mapfile -t WORKERS < <(pgrep -P "${NODES[$1]}" jitc-worker)
	kill -STOP "${WORKERS[@]}"
}

# slow_link SECONDS: $REMOTE becomes a link that pauses before each 16 KiB, or less, from Redis.
slow_link() {
	cat >throttle <<-END
		exec 4>&1
		socat - UNIX-CONNECT:redis | while sleep $1; do
			LC_ALL=C dd bs=16k count=1 2>&1 >&4 | grep '^0+0' >/dev/null && break
		done
	END
	serve slow.log socat UNIX-LISTEN:slow,fork EXEC:'sh throttle'
	wait_until test -S slow
	REMOTE=unix://$SCRATCH/slow
}

@test "eight machines build the same programs with one compile of each" {
	start_redis_on_tcp
	local builders=() compiles=0
	for n in 1 2 3 4; do write_kernel $n; done
	for node in {a..h}; do start_node "$node" --workers 1; done
	for node in {a..h}; do
		for n in 1 2 3 4; do
			on "$node" jitcctl compile k$n.cl --target gfx1030 -o "$node$n.elf" >/dev/null &
			builders+=($!)
		done
	done
	for builder in "${builders[@]}"; do wait "$builder"; done

	for node in {a..h}; do
		compiles=$((compiles + $(on "$node" counter compiles)))
		for n in 1 2 3 4; do cmp a$n.elf "$node$n.elf"; done
	done
	[ $compiles = 4 ]
	wait_until has_leases 0
	on h builds_as hit 1
}

@test "headers are checked on the second machine, and what is uploaded is encrypted" {
	start_redis
	printf '#include "a.h"\nkernel void k(global int *p) { *p = N; }\n' >k1.cl
	echo '#define N 1' >a.h
	publish 1
	start_node b
	sed -i s/1/2/ a.h
	on b builds_as miss 1
	stop_node b

	start_node c
	on c builds_as hit 1
	sed -i s/2/1/ a.h
	on c builds_as hit 1
	# A variant that was not encrypted would show the start of a zstd frame.
	redis --raw get "$(objects)" | od -An -v -tx1 | tr -d '\n' >bytes
	[ "$(wc -c <bytes)" -gt 1000 ]
	run ! grep -q '28 b5 2f fd' bytes
}

@test "a changed or misplaced entry is refused, recompiled and replaced" {
	start_redis
	publish 1
	local first second
	first=$(objects)
	publish 2
	second=$(objects | grep -v "$first")
	redis copy "$first" "$second" replace
	redis setrange "$first" 300 changed

	start_node b
	on b builds_as miss 1
	on b builds_as miss 2
	on b doctor_says 'not authentic'
	stop_node b
	start_node c
	on c builds_as hit 1
	on c builds_as hit 2
}

@test "the entries that version 0.1.1 uploaded are served" {
	[ "$(id -un)" = root ] || skip "acting as other users needs root"
	start_redis
	local fixtures=$ROOT/tests/fixtures/0.1.1 object
	for object in "$fixtures"/remote/*; do redis -x set "${object##*/}" <"$object"; done
	cp "$fixtures"/sources/* .
	start_node b --worker "$SCRATCH/absent"
	on b jitcctl compile scale.cl --target gfx1030 -o scale.elf -- -I absent -I .
	cmp scale.elf "$fixtures/scale.elf"
}

@test "a machine with another secret shares nothing, and a read-only one adds nothing" {
	start_redis
	publish 1
	start_node reader --remote-read-only yes
	on reader builds_as hit 1
	on reader builds_as miss 2
	stop_node reader
	has_objects 1

	echo 'another secret altogether' >secret
	start_node stranger
	on stranger builds_as miss 1
}

@test "a removed blob is not fetched again, and its successor reaches other machines" {
	start_redis
	start_node a
	on a "$TOOLS/blobs" steps make=bad
	stop_node a
	start_node b
	on b "$TOOLS/blobs" steps get=bad remove miss
	stop_node b
	start_node b
	on b "$TOOLS/blobs" steps late=good
	stop_node b
	start_node c
	on c "$TOOLS/blobs" steps get=good get=good get=good get=good remove make=fine replace=better
	stop_node c
	start_node d
	on d "$TOOLS/blobs" steps get=better get=better get=better get=better
}

@test "a blob's slow upload does not overwrite its successor" {
	start_redis
	start_node a
	on a "$TOOLS/blobs" steps large=1 replace=last
	stop_node a
	start_node b
	on b "$TOOLS/blobs" steps get=last
}

@test "an import is not uploaded" {
	start_redis
	start_node a --remote-read-only yes
	start_node b
	[ "$(on a build 1)" = miss ]
	on a "$TOOLS/blobs" steps make=blob
	on a jitcctl export - | on b jitcctl import -
	on b builds_as hit 1
	on b "$TOOLS/blobs" steps get=blob
	stop_node b
	has_objects 0
}

@test "when the holder of a lease is killed, the machine that waits compiles" {
	start_redis
	start_node holder --workers 1
	start_node waiter
	stall holder
	on holder build 1 3>&- &
	wait_until has_leases 1

	on waiter build 1 >waited 3>&- &
	local waiter=$!
	wait_until has_had $(($(calls_of get) + 8)) get
	# Polls leave the object alone.
	local reads
	reads=$(calls_of getrange)
	wait_until has_had $(($(calls_of get) + 4)) get
	[ "$(calls_of getrange)" = "$reads" ]
	wait_until has_had 1 pexpire
	[ ! -s waited ]
	kill -KILL "${NODES[holder]}" "${WORKERS[@]}"
	unset 'NODES[holder]'
	wait $waiter
	[ "$(cat waited)" = miss ]
	on waiter builds_as hit 1
}

@test "a machine leases only what it can soon compile, and its hits do not wait" {
	start_redis
	publish 9
	start_node busy --workers 1
	start_node idle
	stall busy
	local builders=() reads
	reads=$(calls_of getrange)
	for n in 1 2 3 4 5; do
		write_kernel $n
		on busy jitcctl compile k$n.cl --target gfx1030 -o busy$n.elf >/dev/null 3>&- &
		builders+=($!)
	done
	# Each looks once, and the two that take a lease look again.
	wait_until has_had $((reads + 7)) getrange
	has_leases 2
	[ "$(on busy build 9)" = hit ]

	kill -CONT "${WORKERS[@]}"
	for builder in "${builders[@]}"; do wait "$builder"; done
	for n in 1 2 3 4 5; do [ "$(on idle build $n)" = hit ]; done
}

@test "a hit puts off the expiry" {
	start_redis
	publish 1
	redis expire "$(objects)" 1000
	start_node b
	[ "$(on b build 1)" = hit ]
	wait_until lasts_longer_than 1000
}

@test "a download may outlast the timeout while it makes progress" {
	start_redis
	echo "constant char noise[] = \"$(head -c 1000000 /dev/urandom | base64 -w0)\";
		kernel void k(global int *p) { *p = noise[*p]; }" >k1.cl
	publish 1
	slow_link 0.04
	start_node b --remote-timeout 2
	[ "$(on b build 1)" = hit ]
	run ! grep 'skipping the remote' "$DAEMON_LOG"
}

@test "a result that is not stored does not leave its lease behind" {
	start_redis
	start_node a
	echo 'kernel void k(global char *p) { *p = __TIME__[7]; }' >k1.cl
	[ "$(on a build 1)" = miss ]
	wait_until has_leases 0
	[[ $(redis info commandstats) == *cmdstat_del* ]]
	has_objects 0
}

@test "a killed remote is skipped, and gets what it missed when it is back" {
	start_redis
	start_node a
	on a builds_as miss 1
	wait_until has_objects 1
	kill_server "$REDIS_PID"
	on a builds_as miss 2
	on a is_skipped
	on a builds_as hit 1

	start_redis
	wait_until on a has_recovered
	wait_until has_objects 1
	start_node b
	on b builds_as hit 2
}

@test "a remote that hangs is waited for once" {
	start_redis
	start_node a --remote-timeout 0.5
	kill -STOP "$REDIS_PID"
	on a builds_as miss 1
	on a doctor_says 'did not answer in time'
	on a builds_as miss 2
	[ "$(grep -c 'skipping the remote' "$DAEMON_LOG")" = 1 ]
}

@test "a link that is cut during a download or an upload costs a compile" {
	start_redis
	publish 1
	serve down.log socat UNIX-LISTEN:down,fork UNIX-CONNECT:redis,readbytes=600
	serve up.log socat UNIX-LISTEN:up,fork,readbytes=1000 UNIX-CONNECT:redis
	wait_until test -S down -a -S up

	REMOTE=unix://$SCRATCH/down start_node b --remote-timeout 2
	on b builds_as miss 1
	grep 'skipping the remote.*down' "$DAEMON_LOG"
	REMOTE=unix://$SCRATCH/up start_node c
	on c builds_as miss 2
	wait_until on c doctor_says 'cannot publish'
	has_objects 1
}

@test "a killed jitc-remote is started again" {
	start_redis
	publish 1 2
	start_node b
	on b builds_as hit 1
	local process
	process=$(pgrep -P "${NODES[b]}" jitc-remote)
	kill -KILL "$process"
	wait_until test ! -e "/proc/$process"
	wait_until on b has_recovered
	on b builds_as hit 2
}

@test "jitc-remote can be started by socket activation, with systemd's credentials" {
	command -v systemd-socket-activate || skip "needs systemd"
	start_redis
	publish 1
	mkdir given
	cp -p secret given/remote-secret
	serve activate.log systemd-socket-activate --accept -l "$SCRATCH/activated" \
		-E "CREDENTIALS_DIRECTORY=$SCRATCH/given" "$JITC_BUILD/libexec/jitc/jitc-remote"
	wait_until grep -q Listening activate.log
	start_node b --remote-socket activated --remote-secret-file missing
	on b builds_as hit 1
	run ! pgrep -P "${NODES[b]}" jitc-remote
}

@test "credentials come from a file, and appear in no log" {
	start_redis_on_tcp --user default off --user jitc on '>open; sesame' '~*' +@all
	REMOTE=$REMOTE/3
	write_credentials 'username = jitc' 'password = open; sesame'
	start_node a --remote-credentials-file credentials
	on a builds_as miss 1
	stop_node a
	start_node b --remote-credentials-file credentials
	on b builds_as hit 1

	write_credentials 'username = jitc' 'password = wrong sesame'
	start_node c --remote-credentials-file credentials
	on c builds_as miss 1
	on c doctor_says 'password was refused'
	run -2 jitcd --remote "redis://jitc:sesame@${REMOTE#redis://}" --remote-secret-file secret
	[[ $output == *remote-credentials-file* && $output != *sesame* ]]
	run ! grep sesame "$DAEMON_LOG"
}

@test "a secret that is missing, short or open to all is named" {
	start_redis
	run -2 jitcd --remote "$REMOTE"
	[[ $output == *remote-secret-file* ]]
	chmod 644 secret
	start_node a
	wait_until on a doctor_says 'open to every user'
	chmod 600 secret
	echo short >secret
	wait_until on a doctor_says 'shorter than'
}

# build_as USER NODE N
build_as() {
	write_kernel "$3"
	on "$2" setpriv --reuid "$1" --regid 65534 --clear-groups \
		jitcctl compile "k$3.cl" --target gfx1030 --json | jq -r .cache
}

@test "one user's many fetches do not hold up another's" {
	needs_other_users
	start_redis
	start_node a
	[ "$(build_as nobody a 0)" = miss ]
	stop_node a
	slow_link 0.5
	start_node b --remote-read-only yes
	for n in {1..200}; do write_kernel "$n"; done
	on b in_background jitcctl warm --jobs 200 --target gfx1030 . >/dev/null
	wait_until has_had $(($(calls_of getrange) + 6)) getrange
	local reads
	reads=$(calls_of getrange)
	[ "$(build_as nobody b 0)" = hit ]
	[ $(($(calls_of getrange) - reads)) -lt 30 ]
	kill_server "$REDIS_PID"
}

@test "users stay apart, unless they are in the shared group, which no import enters" {
	needs_other_users
	start_redis
	publish 1
	start_node b
	[ "$(build_as nobody b 1)" = miss ]

	# Debian's users "nobody" and "sync" are both in the group "nogroup".
	start_node c --remote-group nogroup
	start_node d --remote-group nogroup
	[ "$(build_as nobody c 2)" = miss ]
	[ "$(build_as sync d 2)" = hit ]
	[ "$(on d build 2)" = miss ]

	[ "$(on b build 3)" = miss ]
	on b jitcctl export - | on c as_user 65534 jitcctl import -
	stop_node c
	[ "$(build_as sync d 3)" = miss ]
}

@test "a user without a name shares with the same uid, through daemons of their own" {
	unshare --map-user=54321 true || skip "needs the right to make namespaces"
	start_redis
	# shellcheck disable=SC2317 # start_node calls it
	jitcd() { exec unshare --map-user="$AS" jitcd "$@"; }
	AS=54321 publish 1
	AS=54321 start_node b
	AS=54322 start_node c
	[ "$(on b build 1)" = hit ]
	[ "$(on c build 1)" = miss ]
}

remote_is() { { jitcctl doctor --json || true; } | jq -e --arg status "$1" '.checks[] | select(.subject == "remote") | .status == $status'; }

@test "doctor stops reporting a remote that was full, or read-only, once it no longer is" {
	start_redis
	start_node a
	local n=0
	while IFS='|' read -r word break mend; do
		# shellcheck disable=SC2086
		redis $break
		n=$((n + 1))
		[ "$(on a build $n)" = miss ]
		wait_until on a doctor_says "cannot publish: $word"
		on a remote_is problem
		# shellcheck disable=SC2086
		redis $mend
		wait_until on a remote_is ok
		run ! on a doctor_says "$word"
		has_objects $n
	done <<-EOF
		OOM|config set maxmemory 1|config set maxmemory 0
		NOREPLICAS|config set min-replicas-to-write 1|config set min-replicas-to-write 0
	EOF
	wait_until has_leases 0
}

@test "a forged entry is a problem until it has been replaced" {
	start_redis
	publish 1
	redis setrange "$(objects)" 300 changed
	start_node reader --remote-read-only yes
	[ "$(on reader build 1)" = miss ]
	on reader remote_is problem
	start_node writer
	[ "$(on writer build 1)" = miss ]
	wait_until on reader remote_is ok
	on reader doctor_says 'mended since: refused'
}

@test "a machine without a worker takes a GPU's code, but not that of another machine's CPU" {
	start_redis
	start_node a
	[ "$(on a build 1)" = miss ]
	on a jitcctl compile k1.cl --target host
	stop_node a
	start_node b --worker "$SCRATCH/absent"
	[ "$(on b build 1)" = hit ]
	run -3 on b jitcctl compile k1.cl --target host
}

is_holding_a_write() { redis info clients | grep '^blocked_clients:[1-9]'; }

@test "as process 1, jitcctl keeps the daemon running until a slow upload is done" {
	needs_namespaces
	[ -z "${SANITIZE:-}" ] || skip "the modules need a sanitizer's runtime"
	start_redis
	printf '%s\n' "remote = $REMOTE" "remote-secret-file = $SCRATCH/secret" 'remote-timeout = 60' \
		>config/jitc/jitcd.conf
	redis client pause 600000 write
	JITC_AUTOSTART=1 in_background unshare --pid --fork --kill-child --mount-proc \
		jitcctl run --socket other -- sh -c "'$TOOLS/blobs' steps replace=one && touch ended"
	local launcher=$!
	wait_until [ -e ended ]
	wait_until is_holding_a_write
	# A daemon that has been told to stop no longer answers, and has only remote-timeout left.
	JITC_SOCKET=other counter_is entries 1
	redis client unpause
	wait "$launcher"
	has_objects 2 # the blob, and the program's list
}
