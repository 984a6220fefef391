#!/usr/bin/env bats
# jitcctl run --keep-dir. Removing the directory stands for a new container.
# shellcheck disable=SC2016 # the programs' shells expand their own scripts

load helpers
load cluster

# keep [OPTION...] SCRIPT: run it inside $DIR. The summary goes to ./summary.
keep() {
	local dir=${DIR:-$SCRATCH/kept}
	KEPT=$dir jitcctl run --summary --keep-dir "$dir" "${@:1:$#-1}" -- \
		bash -ec "cd \"\$KEPT\"; ${*: -1}" 2>"${SUMMARY:-$SCRATCH/summary}"
}

says() { grep -qF "$1" summary || { cat summary && false; }; }
was_hit() { says 'keep-dir: 1 hit, 0 misses'; }
was_miss() { says 'keep-dir: 0 hits, 1 miss'; }
forget() { rm -rf "${DIR:-kept}"; }

# restores NAMES: what a new container finds.
restores() {
	forget
	local found
	found=$(keep 'ls -A | xargs')
	[ "$found" = "$1" ] || { echo "found: $found" && cat summary && false; }
}

describe() {
	(cd "$1" && find . -printf '%p %y %m %T@ %l\n' -type f -exec cksum {} + | LC_ALL=C sort)
}

stored_bytes() { jitcctl list --json --name '*(contents)' | jq '[.[].bytes] | add'; }
is_stored() { [ "$(jitcctl list --json --name "$SCRATCH/$1" | jq length)" = 2 ]; }

@test "a directory comes back with its contents, modes, times, links and odd names" {
	start_daemon
	keep 'mkdir -p a/b empty closed; seq 100000 >a/b/numbers; : >a/nothing; echo run >tool
		for name in "a b" -rf "$(printf "new\nline\377")" a.b ..a; do echo "$name" >"./$name"; done
		ln -s b/numbers a/down; ln -s ../tool a/up; ln -s missing dangling; ln -s "$PWD/tool" absolute
		echo x >closed/file; chmod 750 tool .; chmod 400 a/nothing; chmod 555 closed
		touch -h -d "2001-02-03 04:05:06.123456789" tool a a/up; touch -d 1960-01-01 a.b'
	was_miss
	mv kept before
	keep true
	was_hit
	diff -a <(describe before) <(describe kept)
	jitcctl stats --json | holds '.targets["keep-dir"] | .hits == 1 and .misses == 1 and .saved_us == 0'
}

@test "locks, FIFOs, sockets, links that lead out and set-ID bits are left out" {
	start_daemon
	mkdir outside && echo private >outside/file
	keep 'mkdir a; : >a/lock; : >a/build.lock; echo data >a/data.lock; mkfifo pipe; chmod 6755 a/data.lock
		ln -s ../outside relative; ln -s "$PWD/../outside" absolute; ln -s .. a/top; ln -s a/top/.. through
		socat -u /dev/null UNIX-SENDTO:none,bind=socket,unlink-close=0; test -S socket'
	restores a
	[ "$(cd kept/a && echo *)" = 'data.lock top' ]
	[ "$(stat -c %a kept/a/data.lock)" = 755 ]
	[ "$(stored_bytes)" -lt 100 ]
}

@test "a directory that has files is stored but not touched" {
	start_daemon
	keep 'echo stored >same; echo stored >other'
	forget
	mkdir kept && echo mine >kept/same
	[ "$(keep 'cat *')" = mine ]
	says '1 passed through: keep-dir: the directory is not empty'
	restores same
}

@test "only what changed is stored, even if its size and time are as before" {
	start_daemon
	keep 'head -c 3M /dev/urandom >large; head -c 900K /dev/urandom | split -b 1K; echo 1 >small'
	local before
	before=$(stored_bytes)
	forget
	keep 'touch -r small ../time; echo 2 >small; touch -r ../time small; touch xaa; cp large copy'
	(($(stored_bytes) - before < 1000))
	mv kept before
	keep true
	diff <(describe before) <(describe kept)
}

@test "a file over the limit of a blob is kept" {
	start_daemon
	keep 'echo start >large; truncate -s 129M large; echo end >>large'
	mv kept before
	keep true
	cmp before/large kept/large
}

@test "a directory follows HOME, unless its files name the old path" {
	start_daemon
	HOME=$SCRATCH/one DIR=$SCRATCH/one/.cache/x keep 'touch file'
	HOME=$SCRATCH/two/ DIR=$SCRATCH/two/.cache/x keep 'test -e file; echo "$PWD/file" >index'
	HOME=$SCRATCH/three DIR=$SCRATCH/three/.cache/x restores ''
	was_miss
	says 'found but not used: keep-dir: its files name the other path'
	HOME=$SCRATCH/two DIR=$SCRATCH/two/.cache/x restores 'file index'
	DIR=$SCRATCH/two/.cache/y restores ''
}

@test "another GPU, driver, CPU or distribution gets nothing" {
	needs_namespaces
	[ ! -e /proc/driver/nvidia/gpus ] || skip "the machine has an NVIDIA GPU of its own"
	start_daemon
	mkdir bin && printf '#!/bin/sh\nprintf "$GPUS"\n' >bin/nvidia-smi && chmod +x bin/nvidia-smi
	PATH=$SCRATCH/bin:$PATH
	export GPUS='H100, 580.1\n'
	keep 'touch file'
	GPUS='H100, 580.1\nH100, 580.1\n' restores file
	GPUS='A100, 580.1\n' restores ''
	GPUS='H100, 590.1\n' restores ''
	for file in /proc/cpuinfo /etc/os-release; do
		sed -E 's/^(flags|Features|ID=).*/&x/' "$file" >other
		unshare --mount sh -ec "mount --bind other $file; jitcctl run --keep-dir kept -- test ! -e kept/file"
	done
	restores file
}

@test "ninja finds a restored build up to date, unless an input outside it is another" {
	start_daemon
	mkdir 'system headers' && echo 'int s;' >'system headers/s.h'
	echo 'int n = 1;' >n.h
	printf 'rule cc\n command = cc -MMD -MF $out.d -include %s -isystem %s -c $in -o $out\n depfile = $out.d\n deps = gcc\n' \
		"$SCRATCH/n.h" "'$SCRATCH/system headers'" >rules
	echo 'build a.o: cc a.c' >>rules
	keep 'cp ../rules build.ninja; echo "#include <s.h>" >a.c; ninja'
	forget
	keep ninja | grep 'no work to do'

	echo 'int other = 2;' >n.h && touch -d 2020-01-01 n.h
	forget
	keep 'ninja; nm a.o' | grep other

	echo 'int upgraded;' >'system headers/s.h' && touch -d 2020-01-01 'system headers'
	forget
	keep 'ninja; nm a.o' | grep upgraded
}

@test "a program that fails is stored, and one that is killed is not" {
	start_daemon
	run -3 keep 'touch whole; exit 3'
	run -137 keep 'touch half; kill -KILL $$'
	says 'built but not stored: keep-dir: the program was killed'
	run -143 keep 'exit 143'
	keep 'kill -KILL "$(pgrep -x -P $PPID jitcctl)"'
	says 'the process that stores the kept directories has died'
	restores whole
}

@test "a server's directory is stored once it is quiet and no file is open for writing" {
	start_daemon
	in_background jitcctl run --keep-dir busy --keep-dir kept -- bash -c \
		'exec 5>busy/half; echo half >&5; touch kept/whole; exec sleep 600'
	local server=$!
	wait_until is_stored kept
	kill -TERM "$server"
	wait "$server" || [ $? = 143 ]
	restores whole
	DIR=$SCRATCH/busy restores ''

	exec 5>kept/half
	keep true 5>&-
	exec 5>&-
	says 'built but not stored: keep-dir: a process is still writing to it'
	restores whole
}

@test "ranks that start and end together on one directory all find it whole" {
	start_daemon
	keep 'seq 500 | split -l 1 -a 3; head -c 9M /dev/urandom >large'
	forget
	local ranks=()
	for rank in 1 2 3 4 5 6; do
		SUMMARY=$SCRATCH/$rank.summary keep \
			"cat x* | wc -l | grep -x 500; stat -c %s large | grep -x $((9 << 20)); touch rank$rank" &
		ranks+=($!)
	done
	for rank in "${ranks[@]}"; do wait "$rank"; done
	jitcctl stats --json | holds '.hits == 1 and .misses == 1'
	mv kept before
	keep true
	diff -r before kept
}

@test "programs that keep the same directory do not lose each other's files" {
	start_daemon
	local first='ls | xargs; test -e first || touch first' second='ls | xargs; test -e second || touch second'
	keep "$first"
	forget
	[ "$(keep "$second")" = first ]
	forget
	[ "$(keep "$first")" = 'first second' ]

	# A container that started before anything was stored ends last.
	forget
	mkdir kept && touch kept/third
	keep true
	forget
	[ "$(keep "$second")" = 'first second' ]
	forget
	[ "$(keep "$first")" = first ]
	restores third
}

@test "nothing is restored if a part is evicted, and the next store mends that" {
	start_daemon
	keep 'echo small >a; head -c 2M /dev/urandom >b'
	cp -a kept copy
	jitcctl purge "$(jitcctl list --json | jq -r 'max_by(.bytes).key')"
	restores ''
	was_miss
	says 'some of its files are no longer stored'
	jitcctl stats --json | holds '.hits == 0 and .misses == 2'
	keep 'cp -a ../copy/* .'
	restores 'a b'
}

@test "a mount point is filled, or left empty if it is too small" {
	needs_namespaces
	start_daemon
	keep 'echo small >a; head -c 2M /dev/urandom >b'
	mounted() {
		unshare --mount sh -ec "mount -t tmpfs -o size=$1 none kept; mkdir kept/lost+found
			jitcctl run --summary --keep-dir kept -- ls -A kept" 2>summary | xargs
	}
	[ "$(mounted 4M)" = 'a b lost+found' ]
	[ "$(mounted 1M)" = 'lost+found' ]
	says "$SCRATCH/kept is not restored: cannot write $SCRATCH/kept/b: No space left on device"
	was_miss
	forget
	[ -z "$(ulimit -f 1000 && keep 'ls -A')" ]
	says 'File too large'
}

@test "the next run undoes or finishes a restore that was killed" {
	start_daemon
	keep 'echo whole >a; touch b'
	forget
	mkdir -p kept/.jitc-filling-01234567/folder && echo half >kept/.jitc-filling-01234567/a
	[ "$(keep 'ls -A | xargs; cat a')" = $'a b\nwhole' ]
	mkdir kept/.jitc-filled && mv kept/b kept/.jitc-filled
	[ "$(keep 'ls -A | xargs')" = 'a b' ]
}

@test "a user other than root gets read-only folders back" {
	needs_other_users
	mkdir lib && cp -r "$JITC_BUILD/lib/jitc" lib
	start_daemon
	mkdir home && chown 4001 home
	as_user 4001 jitcctl run --keep-dir home/kept -- sh -ec \
		'mkdir -p home/kept/a/b; touch home/kept/a/b/c; chmod -R a-w home/kept/a'
	mv home/kept before
	as_user 4001 jitcctl run --keep-dir home/kept -- true
	diff <(describe before) <(describe home/kept)
	DIR=$SCRATCH/home/kept restores ''
}

@test "a directory that cannot be kept is refused with the reason, and the program runs" {
	start_daemon --max-size 100M
	keep 'truncate -s 1T huge'
	says "$SCRATCH/kept is not stored: its 1.0 TiB are over the limit of 50.0 MiB"
	DIR=$SCRATCH/cache keep true
	says "it holds jitc's own store"
	touch file
	run -0 jitcctl run --keep-dir file -- echo ran
	[ "$output" = "jitcctl: $SCRATCH/file is not kept: Not a directory"$'\nran' ]
	run -2 jitcctl run --keep-dir a --keep-dir ./a//b/ -- true
	run -2 jitcctl run --keep-dir '' -- true
	counter_is entries 0
}

@test "with no daemon, or with jitc turned off, the program runs as it would" {
	run -3 keep 'touch file; exit 3'
	[ "$(grep -c '^jitcctl:' summary)" = 1 ]
	says 'running without the cache'
	start_daemon
	JITC_DISABLE=1 keep true
	run -1 grep '^jitcctl:' summary
	counter_is entries 0

	keep "kill -KILL $DAEMON_PID"
	DAEMON_PID=
	says "$SCRATCH/kept is not stored: "
}

@test "as a container's first process, jitcctl stores before its daemon dies with it" {
	needs_namespaces
	contained() { JITC_AUTOSTART=1 JITC_SOCKET='' XDG_RUNTIME_DIR=$SCRATCH unshare --pid --fork --mount-proc "$@"; }
	contained jitcctl run --keep-dir kept -- sh -c 'seq 100000 >kept/file'
	forget
	[ "$(contained jitcctl run --keep-dir kept -- tail -n 1 kept/file)" = 100000 ]
}

@test "as a container's first process, jitcctl can be stopped during a restore" {
	needs_namespaces
	start_daemon
	mkdir kept
	exec 5<kept
	flock 5
	in_background unshare --pid --fork --mount-proc jitcctl run --keep-dir kept -- touch ran 5<&-
	local container=$! status=0
	has_opened() { pgrep -P "$(pgrep -P "$container")" | xargs -I PID find /proc/PID/fd -lname "$SCRATCH/kept" | grep -q .; }
	wait_until has_opened
	kill -TERM "$(pgrep -P "$container")"
	wait "$container" || status=$?
	exec 5<&-
	[ "$status" = 143 ]
	[ ! -e ran ]
}

@test "a directory travels in a bundle and through the remote" {
	start_redis
	start_node first
	on first keep 'echo small >a; head -c 9M /dev/urandom >b'
	on first jitcctl export kept.bundle
	stop_node first
	mv kept before

	start_node second
	on second restores 'a b'
	diff -r before kept
	on second jitcctl stats --json | holds '.hit_sources == { remote: 1 } and .misses == 0'

	start_daemon --bundle kept.bundle
	restores 'a b'
	diff -r before kept
}

@test "a directory larger than the queue of uploads is in the remote when jitcctl exits" {
	start_redis
	start_node first
	redis client pause 600000 write
	in_background on first keep 'for n in {10..18}; do echo $n >$n; truncate -s 8M $n; done'
	local job=$!
	wait_until on first counter_is entries 9
	redis client unpause
	wait "$job"
	kill_server "${NODES[first]}"
	unset 'NODES[first]'
	start_node second
	on second restores "$(echo {10..18})"
}
