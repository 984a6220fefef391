#!/usr/bin/env bats
# One daemon, several users.

load helpers

ALICE=4001
BOB=4002

setup() {
	common_setup
	needs_other_users
	printf '#include "name.h"\nkernel void NAME(void) {}\n' >k.cl
	for user in $ALICE $BOB; do
		install -d -m 700 -o "$user" "home$user"
		cp k.cl "home$user"
		echo "#define NAME k$user" >"home$user/name.h"
	done
}

# at_home UID ARGUMENT...: run jitcctl as that user.
at_home() { (cd "home$1" && as_user "$1" jitcctl "${@:2}"); }
build() { at_home "$1" compile k.cl --target gfx1030 --json | jq -r '.cache + " " + .kernels[0].name'; }

@test "two users, each with a private header, see only their own" {
	start_daemon
	[ "$(build $ALICE)" = "miss k$ALICE" ]
	[ "$(build $BOB)" = "miss k$BOB" ]
	[ "$(build $ALICE)" = "hit k$ALICE" ]

	cp "home$ALICE/name.h" "home$BOB"
	[ "$(build $BOB)" = "miss k$ALICE" ]
	[ "$(at_home $ALICE stats --json | jq -c '[.entries, .hits, .misses]')" = '[1,1,1]' ]
	[ "$(at_home $BOB stats --json | jq -c '[.entries, .hits, .misses]')" = '[2,0,2]' ]
	counter_is entries 3

	run ! at_home $BOB purge --all --user $ALICE
	at_home $BOB purge --all
	counter_is entries 1
	[ "$(build $ALICE)" = "hit k$ALICE" ]
	run ! as_user $ALICE ls cache
}

@test "a header is read with the client's rights, not the daemon's" {
	start_daemon
	echo "#include \"$SCRATCH/home$ALICE/name.h\"" >"home$BOB/name.h"
	run -1 at_home $BOB compile k.cl --target gfx1030
	[[ $output == *"Permission denied"* && $output != *"k$ALICE"* ]]
}

@test "a worker never serves two users" {
	start_daemon --workers 1 --log-level debug
	for n in 1 2 3; do
		at_home $ALICE compile k.cl --target gfx1030 -- "-DN=$n"
		at_home $BOB compile k.cl --target gfx1030 -- "-DN=$n"
	done
	sed -n 's/.*user \([0-9]*\),.* in worker \([0-9]*\);.*/\2 \1/p' "$DAEMON_LOG" | sort -u >pairs
	[ "$(cut -d' ' -f2 pairs | sort -u | xargs)" = "$ALICE $BOB" ]
	[ -z "$(cut -d' ' -f1 pairs | uniq -d)" ]
}

@test "one user's thousand slow compiles do not starve another's" {
	start_daemon --workers 2
	cp "$TOOLS/crowd" bin
	in_background setpriv --reuid $ALICE --regid $ALICE --clear-groups crowd hog 1000
	wait_until jobs_are compiling 2
	[ "$(build $BOB)" = "miss k$BOB" ]
	jobs_are compiling 2
}

@test "a socket that belongs to some other user is refused" {
	cp "$JITC_BUILD/bin/jitcd" bin
	install -d -m 755 -o $BOB bobs
	export JITC_SOCKET=$SCRATCH/bobs/socket JITC_CACHE_DIR=$SCRATCH/bobs/cache
	in_background setpriv --reuid $BOB --regid $BOB --clear-groups jitcd
	wait_until as_user $BOB jitcctl stats
	chmod 666 "$JITC_SOCKET"
	JITC_AUTOSTART=1 run -3 at_home $ALICE compile k.cl --target gfx1030
	[[ $output == *"belongs to user $BOB"* ]]
}

@test "under setuid the environment is ignored and no daemon is started" {
	needs_namespaces
	[ -z "${SANITIZE:-}" ] || skip "the leak checker cannot run under setuid"
	start_daemon
	# shellcheck disable=SC2016
	JITC_AUTOSTART=1 run -3 unshare --mount sh -ec 'mount -t tmpfs none /run; mount -t tmpfs none /mnt
		install -m 4755 -o "$1" bin/jitcctl /mnt; mount -t tmpfs none /tmp
		exec setpriv --reuid "$2" --regid "$2" --clear-groups /mnt/jitcctl stats' sh $ALICE $BOB
	[[ $output == *"no daemon answers at /tmp/jitc-$ALICE/socket or /run/jitc/socket"* ]]
}
