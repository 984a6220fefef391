#!/usr/bin/env bats
# A fault of the store costs a compile and nothing else. Shared memory is off, so that a hit has to
# come from the disk.

load helpers
load numbered

start() { start_daemon --shared-memory 0 "$@"; }
sql() { sqlite3 cache/cache.db "$1"; }

store_one() {
	start
	builds_as miss 1
	stop_daemon
}

is_repaired() {
	start
	builds_as miss 1
	restart_daemon
	builds_as hit 1
	jitcctl verify
	counter_is entries 1
}

# flip COLUMN TABLE: change the middle byte of a value, and nothing else of its row.
flip() {
	local row="(SELECT rowid FROM $2 ORDER BY length($1) DESC LIMIT 1)"
	sql "SELECT writefile('value', $1) FROM $2 WHERE rowid = $row"
	local middle=$(($(stat -c %s value) / 2))
	dd if=value bs=1 skip=$middle count=1 status=none | LC_ALL=C tr '\000-\377' '\001-\377\000' |
		dd of=value bs=1 seek=$middle conv=notrunc status=none
	sql "UPDATE $2 SET $1 = readfile('value') WHERE rowid = $row"
}

# start_after_mount ARGUMENT...: the daemon gets a mount of its own, seen from here under $MOUNTED.
start_after_mount() {
	mkdir -p cache
	unshare -cm --keep-caps mount "$@" cache || skip "mounting needs user namespaces"
	MOUNT=("$@")
	# shellcheck disable=SC2016,SC2317
	jitcd() { exec unshare -cm --keep-caps bash -c 'mount "$@" cache && exec jitcd --shared-memory 0' - "${MOUNT[@]}"; }
	start_daemon
	unset -f jitcd
	MOUNTED=/proc/$DAEMON_PID/root$SCRATCH/cache
}

@test "a flipped byte of a binary is recompiled and repaired" {
	store_one
	flip data contents
	is_repaired
}

@test "a flipped byte of the metadata is recompiled and repaired" {
	store_one
	flip metadata entries
	is_repaired
}

@test "a truncated binary is recompiled and repaired" {
	store_one
	sql "UPDATE contents SET data = substr(data, 1, 100) WHERE id = (SELECT binary FROM entries WHERE kind = 0)"
	is_repaired
}

@test "a truncated cache.db is rebuilt" {
	store_one
	truncate -s 65536 cache/cache.db
	is_repaired
}

@test "junk in place of cache.db is set aside" {
	mkdir cache
	seq 10000 >cache/cache.db
	is_repaired
	seq 10000 | cmp - cache/cache.db.damaged
	doctor_says cache.db.damaged
}

@test "a store that is overwritten or removed under the daemon is made again" {
	store_one
	start
	builds_as hit 1
	seq 100000 | tee cache/cache.db >cache/cache.db-wal
	builds_as miss 2
	jitcctl verify || true
	rm -r cache
	builds_as miss 3
	restart_daemon
	builds_as hit 3
}

@test "a held write lock stops neither hits nor compiles" {
	store_one
	coproc sqlite3 cache/cache.db 3>&-
	echo "BEGIN EXCLUSIVE; SELECT 'locked';" >&"${COPROC[1]}"
	read -r -u "${COPROC[0]}"
	start
	builds_as hit 1
	builds_as miss 2
	wait_until doctor_says locked

	echo "COMMIT; SELECT 'free';" >&"${COPROC[1]}"
	read -r -u "${COPROC[0]}"
	echo .quit >&"${COPROC[1]}"
	builds_as miss 3
	restart_daemon
	builds_as hit 3
}

@test "a reader that stays open does not push the files past the cap, and doctor names it" {
	store_one
	coproc sqlite3 -readonly cache/cache.db 3>&-
	echo "BEGIN; SELECT count(*) FROM entries;" >&"${COPROC[1]}"
	read -r -u "${COPROC[0]}"
	start --max-size 2M
	for n in $(seq 2 20); do [ "$(build "$n")" = miss ]; done
	builds_as hit 1
	wait_until doctor_says "keeps a read of it open"
	run ! jitcctl doctor
	[ "$(cat cache/cache.db* | wc -c)" -le $((2 << 20)) ]

	echo "COMMIT; SELECT 'free';" >&"${COPROC[1]}"
	read -r -u "${COPROC[0]}"
	echo .quit >&"${COPROC[1]}"
	run ! doctor_says "keeps a read"
	builds_as miss 21
	restart_daemon
	builds_as hit 21
}

@test "a newer store is left untouched" {
	store_one
	sql "PRAGMA user_version = 999"
	cp cache/cache.db before
	is_repaired
	doctor_says newer
	stop_daemon
	cmp before cache/cache.db
}

@test "a second daemon on the directory refuses, naming the first" {
	start
	run -3 jitcd --socket "$SCRATCH/other"
	[[ $output == *"pid $DAEMON_PID"* ]]
	builds_as miss 1
}

@test "a daemon takes over from one that is exiting" {
	start
	local first=$DAEMON_PID
	builds_as miss 1
	kill "$first"
	JITC_SOCKET=$SCRATCH/other start
	wait "$first"
	JITC_SOCKET=$SCRATCH/other builds_as hit 1
}

@test "a full disk still serves, and storing resumes with space" {
	start_after_mount -t tmpfs -o size=4M tmpfs
	builds_as miss 1
	counter_is entries 1
	run ! cp /dev/zero "$MOUNTED/filler"
	builds_as miss 2
	builds_as hit 1
	counter_is entries 1
	doctor_says full

	rm "$MOUNTED/filler"
	builds_as miss 3
	counter_is entries 2
	builds_as hit 3
	jitcctl verify
}

@test "a read-only directory serves what it has, and compiles the rest" {
	store_one
	start_after_mount --bind -o ro cache
	builds_as hit 1
	builds_as miss 2
	counter_is hits 1
	doctor_says "Read-only"
}

# bats test_tags=native
@test "a directory on NFS gives way to a local one, which doctor names" {
	cat >nfs.c <<-'END'
		#include <string.h>
		#include <sys/syscall.h>
		#include <sys/vfs.h>
		#include <unistd.h>
		int statfs64(const char *path, struct statfs64 *out)
		{
			int r = syscall(SYS_statfs, path, out);
			if (strstr(path, "/home"))
				out->f_type = 0x6969;
			return r;
		}
	END
	cc -D_GNU_SOURCE -shared -fPIC -o nfs.so nfs.c
	mkdir home local
	start_on_nfs() {
		LD_PRELOAD=$SCRATCH/nfs.so ASAN_OPTIONS=verify_asan_link_order=0 TMPDIR=$SCRATCH/local \
			start --cache-dir home/.cache/jitc
	}
	start_on_nfs
	builds_as miss 1
	stop_daemon
	start_on_nfs
	builds_as hit 1
	doctor_says "network file system, so $SCRATCH/local/jitc-"
	rmdir home
}

@test "the files stay under a small cap, and are private" {
	start --max-size 300K
	for n in $(seq 40); do write_kernel "$n"; done
	for n in $(seq 40); do jitcctl compile "k$n.cl" --target gfx1030 >/dev/null; done
	[ "$(counter entries)" -lt 40 ]
	builds_as hit 40
	builds_as miss 1
	stop_daemon
	[ "$(cat cache/cache.db* | wc -c)" -le $((300 * 1024)) ]
	[ -z "$(find cache ! -type l -perm /077)" ]
}
