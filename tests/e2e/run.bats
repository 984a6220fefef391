#!/usr/bin/env bats
# jitcctl run and jitcctl env, with no real compiler.
# shellcheck disable=SC2016 # the inner shells expand these

load ../dropins/helpers

setup() {
	common_setup
	start_daemon
}

@test "run passes on the arguments, the streams and the exit status" {
	for option in --compiler=driver --summary; do
		run -7 --separate-stderr jitcctl run "$option" -- sh -c 'cat; echo "$@"; exit 7' - --help 'a  b' <<<in
		[ "$output" = $'in\n--help a  b' ]
	done
	[ "$(jitcctl run echo --summary)" = --summary ]
}

@test "run tells a missing command from one that cannot be executed, and from none" {
	run -127 jitcctl run -- ./absent
	[[ $output == *absent* ]]
	run -126 jitcctl run --summary -- "$DAEMON_LOG"
	run -2 jitcctl run
	run -2 jitcctl run --compiler=gcc -- true
}

@test "run relays a signal, and dies of the one that killed the program" {
	jitcctl run --summary -- sh -c 'trap "exit 9" USR1; touch ready; while :; do sleep 0.02; done' 3>&- &
	wait_until test -e ready
	kill -USR1 $!
	wait $! || [ $? = 9 ]

	[ "$(perl -e 'system @ARGV; print $? & 127' jitcctl run --summary -- sh -c 'kill -TERM $$')" = 15 ]
}

@test "a signal reaches the program once, whether it is sent to run, to its namesakes or to the group" {
	# Real-time signals queue, so none is lost to another of its number. SIGRTMAX is handled last.
	cc -x c - -o counter <<-'END'
		#include <signal.h>
		#include <stdio.h>
		int main(void)
		{
		    sigset_t all;
		    sigfillset(&all);
		    sigprocmask(SIG_BLOCK, &all, NULL);
		    for (int number = 0; number != SIGRTMAX; sigwait(&all, &number))
		        dprintf(1, "%d\n", number);
		}
	END
	has_witness() { pgrep --parent "$1" --exact signal-witness; }
	set -m
	in_background jitcctl run --summary -- ./counter >out
	set +m
	wait_until test -s out
	wait_until has_witness $!
	kill -40 -- -$!
	kill -41 $!
	pgrep --pgroup $! --full jitcctl | xargs kill -42
	kill -RTMAX $!
	wait $!
	[ "$(xargs <out)" = '0 40 41 42' ]
}

is_stopped() { grep -q '^State:.T' "/proc/$1/status"; }
is_awake() { ! is_stopped "$1"; }

@test "run stops and continues with the program, whichever of them is told to" {
	# Job control gives it a process group that is not orphaned, as SIGTSTP needs.
	set -m
	in_background jitcctl run --summary -- sh -c 'echo $$ >pid; exec sleep 60'
	set +m
	local parent=$! program
	wait_until test -s pid
	program=$(<pid)
	for step in "TSTP $parent $parent" "TTIN $parent $program" "STOP $program $parent" \
		"STOP $program $program" "TSTP -$parent -$parent"; do
		read -r signal stopped continued <<<"$step"
		kill -s "$signal" -- "$stopped"
		wait_until is_stopped "$program"
		wait_until is_stopped "$parent"
		kill -s CONT -- "$continued"
		wait_until is_awake "$program"
		wait_until is_awake "$parent"
	done

	kill -STOP "$program"
	wait_until is_stopped "$parent"
	kill -KILL "$program"
	wait_until has_exited "$parent"
}

@test "run does not stop for a signal that the program handles" {
	set -m
	in_background jitcctl run --summary -- sh -c 'trap "exit 9" TSTP; touch ready; while :; do sleep 0.02; done'
	set +m
	wait_until test -e ready
	kill -TSTP $!
	wait_until has_exited $!
	wait $! || [ $? = 9 ]
}

@test "the program gets the signal settings and descriptors that run was given" {
	show() { (trap '' HUP; "$@" sh -c 'grep -E "^Sig(Blk|Ign)" /proc/self/status; ls /proc/self/fd'); }
	[ "$(show jitcctl run --summary --)" = "$(show env)" ]
	[ "$(show jitcctl run --)" = "$(show env)" ]
}

@test "env prints what run sets, keeps the user's own entries, and can be applied twice" {
	export OPENCL_LAYERS="/it's mine.so" LD_PRELOAD=libm.so.6 ASAN_OPTIONS+=:verify_asan_link_order=0
	show='echo "$OPENCL_LAYERS|$LD_PRELOAD|$JITC_COMPILER|$JITC_SOCKET"'
	expected="$MODULES/libjitc-dropins.so:/it's mine.so|libm.so.6:$MODULES/libjitc-preload.so|jitc|$PWD/socket"
	[ "$(jitcctl run --compiler=jitc --socket socket -- sh -c "$show")" = "$expected" ]
	[ "$(sh -c 'eval "$(jitcctl env --compiler=jitc --socket socket)"; eval "$(jitcctl env)"; '"$show")" = "$expected" ]
}

@test "a program with much static TLS starts" {
	echo '__thread char block[65536] MODEL; char *get(void) { return block; }' >library.c
	echo 'char *get(void); extern __thread char block[]; int main(int n, char **v) { return USE + n; }' >main.c
	cc -shared -fPIC -DMODEL='__attribute__((tls_model("initial-exec")))' library.c -o libstatic.so
	cc -shared -fPIC -DMODEL= library.c -o libdynamic.so
	cc -DUSE='*get()' main.c ./libstatic.so -o by-library
	cc -DUSE='*block' main.c ./libdynamic.so -o by-program
	run -3 jitcctl run -- ./by-library a b
	run -3 jitcctl run -- ./by-program a b
}

@test "the preloaded module loads in a program that brings glibc 2.17" {
	newest=$(readelf -V "$MODULES/libjitc-preload.so" | sed -n '/needs section/,$s/.*Name: GLIBC_\([^ ]*\).*/\1/p' | sort -V | tail -n 1)
	[ "$newest" = 2.17 ]
	readelf -d "$MODULES/libjitc-preload.so" | grep 'NEEDED.*libdl.so.2'
}

WAYS=(execv execvp posix_spawn posix_spawnp old_spawn old_spawnp system popen)

@test "each way to start a program does what it does without jitc, also through a later library's wrapper" {
	cc -D_GNU_SOURCE "$DROPINS/starter.c" -o starter
	cc -D_GNU_SOURCE -DWRAPPER -shared -fPIC "$DROPINS/starter.c" -o wrapper.so
	echo 'echo "a script without a first line"' >script
	chmod +x script
	for way in "${WAYS[@]}"; do
		for list in '' libm.so.6; do
			same "0 0 0" ./starter "$way" ./script $list
			same "0 0 0" sh -c 'LD_PRELOAD=$LD_PRELOAD:./wrapper.so exec "$@"' - ./starter "$way" ./script $list
		done
	done
	printed 'wrapped popen'
	[ "$(uname -m)" != x86_64 ] || jitcctl run -- ./starter old_spawn ./script | grep 'without a first line'
}

@test "each way to start a program keeps the cache after LD_PRELOAD was replaced" {
	cc -D_GNU_SOURCE "$DROPINS/starter.c" -o starter
	printf '#!/bin/sh\necho "$LD_PRELOAD"\n' >show
	chmod +x show
	for way in "${WAYS[@]}"; do
		jitcctl run -- ./starter "$way" ./show libm.so.6 | grep -Fx "libm.so.6:$MODULES/libjitc-preload.so"
		[ -z "$(jitcctl run -- ./starter "$way" ./show '' | head -n 1)" ]
	done
}

@test "without a daemon the program runs, and run says so" {
	stop_daemon
	run -0 jitcctl run -- echo ran
	[[ $output == *'without the cache'*ran ]]
	[ "$(JITC_DISABLE=1 jitcctl run -- echo ran 2>&1)" = ran ]
	for value in 0 ''; do
		[[ $(JITC_DISABLE=$value jitcctl run -- echo ran 2>&1) == *'without the cache'*ran ]]
	done
}

# Sets BUILD to a command that builds one program.
use_mock_nvrtc() {
	cc -shared -fPIC -x c - -o libnvrtc-builtins.so <<<'int version = 1;'
	mkdir listed
	BUILD=("$TOOLS/nvrtc-probe" library "$TOOLS/libnvrtc-mock.so" source k.cu /dev/null compile '')
}

@test "a summary does not need TMPDIR to be usable" {
	use_mock_nvrtc
	TMPDIR=$PWD/absent through "0 1 0" "${BUILD[@]}"
}

@test "with nowhere to keep a summary the program still runs" {
	needs_namespaces
	run -0 unshare --mount sh -c 'mount --bind /tmp /tmp && mount -o remount,bind,ro /tmp &&
		mount -t tmpfs -o ro none /dev/shm &&
		TMPDIR= jitcctl run --summary -- echo ran'
	[[ $output == *'without a summary'*ran ]]
}

@test "a summary counts the builds of a run inside it" {
	use_mock_nvrtc
	through "2 1 0" sh -c '"$@"; jitcctl run --summary -- "$@" 2>inner.err; "$@"' - "${BUILD[@]}"
	[ "$(tally inner.err)" = "1 0 0" ]
}

@test "with a stopped daemon every build is passed through, and the summary says why" {
	use_mock_nvrtc
	more=(source k.cu /dev/null compile)
	through "0 1 3" "${BUILD[@]}" shell "kill -STOP $DAEMON_PID" "${more[@]}" -DA "${more[@]}" -DB "${more[@]}" -DC
	passed_because '3 passed through: the daemon is unavailable'
}

@test "a damaged result is replaced by the build that finds it" {
	use_mock_nvrtc
	through "0 1 0" "${BUILD[@]}"
	for depth in envelope payload; do
		"$TOOLS/wire" damage "$depth"
		same "0 1 0" "${BUILD[@]}"
		passed_because '1 found but not used: the stored result is damaged'
		same "1 0 0" "${BUILD[@]}"
	done
	jitcctl stats --json | holds '.hits == 2 and .misses == 3 and .entries == 1'
}

@test "a library that the compiler loads, and a directory that it lists, are conditions of a hit" {
	builtins() { cc -shared -fPIC -x c - -o libnvrtc-builtins.so <<<"int version = $1;"; }
	steps=("$TOOLS/nvrtc-probe" library "$TOOLS/libnvrtc-mock.so" source k.cu /dev/null compile '')
	mkdir listed
	builtins 1
	same "0 1 0" "${steps[@]}"
	builtins 2
	same "0 1 0" "${steps[@]}"
	touch listed/new
	same "0 1 0" "${steps[@]}"
	same "1 0 0" "${steps[@]}"
	printed 'builtins 2, 3 entries'

	rm listed/new
	builtins 1
	same "1 0 0" "${steps[@]}"
}

@test "a library without a build ID that was replaced after it was loaded is not taken for the new file" {
	use_mock_nvrtc
	needs_plain_modules
	objcopy -R .note.gnu.build-id "$TOOLS/libnvrtc-mock.so" mock.so
	steps=(source k.cu /dev/null compile '')
	through "0 1 0" "$TOOLS/nvrtc-probe" library ./mock.so "${steps[@]}"
	cp mock.so new.so
	through "0 0 1" "$TOOLS/nvrtc-probe" library ./mock.so shell 'mv new.so mock.so' "${steps[@]}"
	passed_because 'the compiler cannot be identified'
	through "1 0 0" "$TOOLS/nvrtc-probe" library ./mock.so "${steps[@]}"
}
