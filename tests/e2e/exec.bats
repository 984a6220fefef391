#!/usr/bin/env bats
# jitcctl exec. The oracle is the same command without jitc, in the same place.
# shellcheck disable=SC2016 # scripts for other shells

load helpers

setup() {
	common_setup
	start_daemon
	checkout one
}

# checkout DIRECTORY: a project whose shader takes N from a header, and warns.
checkout() {
	mkdir -p "$1"/{src,early,late,out}
	cat >"$1/src/a.comp" <<-'END'
		#version 450
		#extension GL_GOOGLE_include_directive : require
		#extension GL_NO_such_thing : enable
		#include "n.glsl"
		layout(binding = 0) buffer Data { int data; };
		void main() { data = N; }
	END
	echo '#define N 1' >"$1/late/n.glsl"
}

# record DIRECTORY COMMAND...: run it, and move all that it gives there. It writes to folders "out".
record() {
	local status=0
	rm -rf "$1" && mkdir "$1"
	"${@:2}" >"$1/stdout" 2>"$1/stderr" <"${INPUT:-/dev/null}" || status=$?
	echo "$status" >"$1/status"
	find . -path '*/out/*' -type f -exec mv -t "$1" {} +
}

# gives OUTCOME COMMAND...: it does as without jitc, and is a "hit", a "miss" or passed through for
# a reason that contains OUTCOME. LAUNCHER may replace "jitcctl exec", and ORACLE the command.
gives() {
	local outcome
	: >events
	record plain "${ORACLE:-$2}" "${@:3}"
	# shellcheck disable=SC2086 # the launcher has any number of words
	JITC_SUMMARY=$SCRATCH/events record cached ${LAUNCHER-jitcctl exec} "${@:2}"
	outcome=$(sed -nE 's/^h .*/hit/p; s/^m .*/miss/p; s/^p //p' events)
	[[ $outcome == *"$1"* ]] || { echo "not '$1' but '$outcome': ${*:2}" && return 1; }
	diff -r plain cached
}

# in_checkout NAME OUTCOME COMMAND...: as gives(), with the checkout's absolute path for each %.
in_checkout() {
	local words=("${@:3}")
	gives "$2" "${words[@]//%/"$SCRATCH/$1"}"
}

GLSLC=(glslc -I %/early -I%/late %/src/a.comp -o %/out/a.spv)
GLSLANG=(glslangValidator -V -I%/early -I%/late %/src/a.comp -o %/out/a.spv)
PLAIN=(-I one/late one/src/a.comp)

# A program that is named glslc, takes its text from a library, and does what its source says.
fake_compiler() {
	mkdir -p fake/lib
	echo 'const char *text(void) { return "first"; }' | cc -shared -fPIC -xc - -o fake/lib/libtext.so
	cc -pthread -xc - -o fake/glslc -Lfake/lib -ltext "-Wl,--enable-new-dtags,-rpath,$SCRATCH/fake/lib" <<-END
		#include <pthread.h>
		#include <signal.h>
		#include <stdio.h>
		#include <stdlib.h>
		#include <string.h>
		#include <unistd.h>
		const char *text(void);
		int main(int argc, char **argv) { fclose(fopen(argv[1], "r")); puts(text()); $1; return 0; }
	END
}

@test "a hit gives the files, the depfile and the messages, also in a second checkout" {
	local name
	for name in {a..p}; do
		echo "#include \"$name$name.glsl\"" >>one/late/n.glsl
		touch "one/late/$name$name.glsl"
	done
	mv one/late/{cc,kk}.glsl one/early
	mkdir deeper && cp -r one deeper/two
	in_checkout one miss "${GLSLC[@]}" -MD -MF %/out/a.d
	grep -q "$SCRATCH/one/src/a.comp.*warning" cached/stderr
	in_checkout one hit "${GLSLC[@]}" -MD -MF %/out/a.d
	in_checkout deeper/two hit "${GLSLC[@]}" -MD -MF %/out/a.d
	[ "$(wc -w <cached/a.d)" = 19 ]

	in_checkout one miss "${GLSLANG[@]}" --depfile %/out/a.d
	mv deeper/two/early deeper/two/z
	in_checkout deeper/two hit glslangValidator -V -I%/z -I%/late %/src/a.comp -o %/out/a.spv --depfile %/out/a.d

	cp cached/a.spv one/src
	cp cached/a.spv deeper/two/src
	in_checkout one miss spirv-opt -O %/src/a.spv -o %/out/b.spv
	in_checkout deeper/two hit spirv-opt -O %/src/a.spv -o %/out/b.spv
	jitcctl stats | grep -q '^ *spirv-opt'
}

@test "a header that changes, newly shadows another or goes away is noticed" {
	checkout two
	in_checkout one miss "${GLSLC[@]}"
	echo '#define N 2' >two/late/n.glsl
	in_checkout two miss "${GLSLC[@]}"
	echo '#define N 3' >two/early/n.glsl
	in_checkout two miss "${GLSLC[@]}"
	rm -r two/early
	in_checkout two hit "${GLSLC[@]}"
	echo '#define N 4' >two/src/n.glsl
	in_checkout two miss "${GLSLC[@]}"
	in_checkout one hit "${GLSLC[@]}"
	rm one/late/n.glsl
	in_checkout one "the build failed" "${GLSLC[@]}"
	[ "$(cat cached/status)" = 1 ]
}

@test "checkouts share nothing that can depend on their paths" {
	apart() {
		in_checkout one miss "$@" && in_checkout two miss "$@" && in_checkout two hit "$@"
	}
	checkout two
	apart "${GLSLC[@]}" -g -mfmt=num
	apart glslc -E -I%/late %/src/a.comp

	# A current glslang can make a string of this, which the numbers would hide.
	echo '#define N __FILE__' | tee one/late/n.glsl >two/late/n.glsl
	apart "${GLSLC[@]}" -mfmt=num
}

@test "checkouts with spaces share entries, but not depfiles" {
	checkout 'my two' && checkout 'R&D, (three)'
	in_checkout 'my two' miss "${GLSLC[@]}"
	in_checkout one hit "${GLSLC[@]}"
	in_checkout 'R&D, (three)' hit "${GLSLC[@]}"
	in_checkout one miss "${GLSLANG[@]}"
	in_checkout 'my two' hit "${GLSLANG[@]}"

	in_checkout 'my two' miss "${GLSLANG[@]}" --depfile %/out/a.d
	in_checkout 'my two' hit "${GLSLANG[@]}" --depfile %/out/a.d
	in_checkout one miss "${GLSLANG[@]}" --depfile %/out/a.d

	# glslang takes its long options in any case, and the launcher's table has only one.
	in_checkout 'my two' miss "${GLSLANG[@]}" --Depfile %/out/b.d
	in_checkout one miss "${GLSLANG[@]}" --Depfile %/out/b.d
	in_checkout one miss "${GLSLANG[@]}" --Depfile %/out/c.d
	in_checkout 'my two' miss "${GLSLANG[@]}" --Depfile %/out/c.d
}

@test "a depfile lists a second source before the headers, whatever its directory" {
	local name
	for name in a z; do
		mkdir "one/$name" && printf '#version 450\nvoid f() {}\n' >"one/$name/b.comp"
		in_checkout one miss "${GLSLANG[@]}" "%/$name/b.comp" --depfile %/out/a.d
	done
}

@test "a header that is found through -I / is the same one from every checkout" {
	sed -i "s|\"n.glsl\"|<${SCRATCH#/}/one/late/n.glsl>|" one/src/a.comp
	cp -r one two
	in_checkout one miss glslc -I / "${GLSLC[@]:1}"
	echo '#define N 2' >one/late/n.glsl
	in_checkout two miss glslc -I / "${GLSLC[@]:1}"
}

@test "a header that is named by its absolute path is the same one from every checkout" {
	sed -i "s|\"n.glsl\"|\"$SCRATCH/one/late/n.glsl\"|" one/src/a.comp
	cp -r one two
	in_checkout one miss "${GLSLC[@]}" -I ''
	echo '#define N 2' >one/late/n.glsl
	in_checkout two miss "${GLSLC[@]}" -I ''
}

@test "a compiler that respells paths gets no other checkout's header" {
	fake_compiler 'char path[5000]; putchar(fgetc(fopen(strcat(realpath(argv[1], path), ".h"), "r")))'
	checkout two
	echo 1 >one/src/a.comp.h
	echo 2 >two/src/a.comp.h
	in_checkout one miss fake/glslc %/./src/a.comp
	in_checkout two miss fake/glslc %/./src/a.comp
}

@test "odd paths, relative ones, several outputs and standard output are cached" {
	checkout 'o $d#d'
	in_checkout 'o $d#d' miss "${GLSLANG[@]}" --depfile %/out/a.d
	in_checkout 'o $d#d' hit "${GLSLANG[@]}" --depfile %/out/a.d
	gives miss glslc "${PLAIN[@]}" -o -
	gives hit glslc "${PLAIN[@]}" -o -

	cp one/src/{a,b}.comp
	gives miss glslc -c "${PLAIN[@]}" one/src/b.comp
	mkdir kept && mv ./?.comp.spv kept
	jitcctl exec glslc -c "${PLAIN[@]}" one/src/b.comp
	cmp {.,kept}/a.comp.spv
	cmp {.,kept}/b.comp.spv
	counter_is hits 3
}

@test "outputs that are links, devices, inputs or unwritable are treated as by the compiler" {
	local outcome
	glslc "${PLAIN[@]}" -o a.spv
	ln -s one/out/target link.spv
	for outcome in miss hit; do
		gives "$outcome" glslc "${PLAIN[@]}" -o link.spv
		cmp cached/target a.spv
		gives "$outcome" spirv-opt a.spv -o /dev/null
		gives "$outcome" spirv-opt a.spv -o /dev/stdout

		cp a.spv same.spv
		jitcctl exec spirv-opt -O same.spv -o same.spv
		spirv-opt -O a.spv -o - | cmp - same.spv
	done
	[ -L link.spv ]
	gives "an output cannot be written" spirv-opt a.spv -o nowhere/b.spv
	gives miss spirv-opt a.spv -o nowhere/b.spv
	[ "$(cat cached/status)" != 0 ]
}

@test "standard input, pipes, files of options and reports go to the compiler" {
	glslc "${PLAIN[@]}" -o a.spv
	INPUT=a.spv gives "standard input" spirv-opt - -o -
	INPUT=a.spv gives "standard input" spirv-opt /dev/stdin -o -
	INPUT=one/src/a.comp gives "standard input" glslangValidator --stdin -S comp
	jitcctl exec spirv-opt <(cat a.spv) -o - | cmp - a.spv
	echo --strip-debug >passes
	gives "options come from a file" spirv-opt -Oconfig=passes a.spv -o -
	gives "options come from a file" glslc @passes
	gives "compiles no file" spirv-opt --help
	run -0 jitcctl exec spirv-opt --time-report a.spv -o b.spv
	jitcctl stats | grep -q 'an option has side effects'

	fake_compiler 'putchar(getchar())'
	INPUT=passes gives "standard input" fake/glslc passes
}

@test "a replaced compiler, a replaced or shadowed library and a variable are noticed" {
	fake_compiler 'puts(getenv("MOOD") ?: "")'
	gives miss fake/glslc one/src/a.comp
	gives hit fake/glslc one/src/a.comp
	MOOD=odd gives miss fake/glslc one/src/a.comp

	mkdir other
	echo 'const char *text(void) { return "second"; }' |
		cc -shared -fPIC -Wl,--build-id=none -xc - -o other/libtext.so
	LD_LIBRARY_PATH=other gives miss fake/glslc one/src/a.comp
	sed s/second/Second/ other/libtext.so >fake/lib/libtext.so
	gives miss fake/glslc one/src/a.comp
	fake_compiler 'puts("newer")'
	gives miss fake/glslc one/src/a.comp
}

@test "compilers that cannot be observed run once, and are not cached" {
	once() { gives "cannot be observed" fake/glslc one/src/a.comp; }
	fake_compiler 'fflush(stdout); system("echo ran >>runs")'
	once
	[ "$(wc -l <runs)" = 2 ]
	fake_compiler 'pthread_t t; pthread_create(&t, 0, (void *(*)(void *))text, 0); pthread_join(t, 0)'
	once
	echo 'int main(void) { return 7; }' | cc -static -xc - -o fake/glslc
	once
	printf '#!/bin/sh\necho script\n' >fake/glslc
	once
	run -5 jitcctl exec sh -c 'exit 5'
	run -127 jitcctl exec nowhere/glslc
}

@test "a link with the compiler's name finds the compiler, and neither itself nor a wrapper" {
	local oracle
	oracle=$(type -P glslc)
	mkdir links more wrappers
	ln -s "$(type -P jitcctl)" links/glslc
	ln -s ../links/glslc more/glslc
	printf '#!/bin/sh\nexec jitcctl exec glslc "$@"\n' >wrappers/glslc
	chmod +x wrappers/glslc
	export ORACLE=$oracle
	PATH=$SCRATCH/links:$SCRATCH/more:$PATH LAUNCHER='' gives miss glslc "${PLAIN[@]}" -o -
	gives hit links/glslc "${PLAIN[@]}" -o -
	PATH=$SCRATCH/links:$SCRATCH/wrappers:$PATH LAUNCHER='timeout 60' gives hit glslc "${PLAIN[@]}" -o -
	run -127 env PATH="$SCRATCH/links" glslc
}

@test "signals end the compiler and the launcher alike" {
	fake_compiler 'fflush(stdout); raise(SIGTERM)'
	gives "the build failed" fake/glslc one/src/a.comp
	[ "$(cat cached/status)" = 143 ]

	fake_compiler 'fputs("waiting", stderr); sleep(100)'
	in_background jitcctl exec fake/glslc one/src/a.comp
	local launcher=$!
	compiler_waits() { pgrep -P "$launcher" -x glslc >compiler && grep -qs waiting "/proc/$(cat compiler)/fd/2"; }
	wait_until compiler_waits
	kill "$launcher"
	wait_until has_exited "$(cat compiler)"
}

@test "builds that start together compile once" {
	local pids=()
	while ((${#pids[@]} < 4)); do
		jitcctl exec glslc "${PLAIN[@]}" -o a.spv 3>&- &
		pids+=($!)
	done
	wait "${pids[@]}"
	counter_is misses 1
	counter_is hits 3
}

@test "without a daemon, with closed streams or when disabled, the compiler just runs" {
	jitcctl exec glslc -w "${PLAIN[@]}" -o a.spv <&- >&-
	JITC_DISABLE=1 jitcctl exec glslc -w "${PLAIN[@]}" -o - | cmp - a.spv
	counter_is misses 0
	stop_daemon
	gives "the daemon is unavailable" glslc "${PLAIN[@]}" -o -
}
