#!/usr/bin/env bats
# What `make install` gives a user: programs, libraries, headers, manual pages and completion.
# shellcheck disable=SC2016 # scripts for other shells
load ctl

setup_file() {
	export STAGE="$BATS_FILE_TMPDIR/stage"
	export INSTALLED=$STAGE/usr/local
	make_here install PREFIX=/usr/local DESTDIR="$STAGE" >/dev/null
}

setup() {
	common_setup
	PATH=$INSTALLED/bin:$PATH
	cp "$ROOT/client/examples/saxpy.cl" .
}

commands() { jitcctl --help | awk '/^  [a-z]/ { print $1 }'; }
long_options() { "$@" --help | sed -nE 's/^ {2}(-., | {4})?--([a-z0-9-]+).*/\2/p' | grep -vx usage; }
manual() { LC_ALL=C MANWIDTH=200 man --warnings --no-hyphenation -M "$INSTALLED/share/man" "$1"; }

# The functions that the installed headers declare.
declared() { (cd "$INSTALLED/include" && cat "$@") | grep -oP '^JITC_API .*?\K\w+(?=\()' | sort; }
exported() { nm -D --defined-only "$1" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort; }

write_program() {
	[ -z "${SANITIZE:-}" ] || skip "a sanitized library needs a sanitized program"
	cat >main.c <<'END'
#include <jitc.h>
#include <stdio.h>
int main(void)
{
    static const char text[] = "kernel void installed(void) {}";
    jitc_client *client;
    jitc_result *result;
    if (jitc_open(NULL, &client) < 0 ||
        jitc_compile(client, &JITC_REQUEST(.source = text, .source_size = sizeof(text) - 1,
                                           .target = "gfx1030"), &result) < 0)
        return puts(jitc_last_error()), 1;
    puts(jitc_result_program(result)->kernels[0]->name);
}
END
	start_daemon
}

@test "the installed programs compile with their own worker" {
	start_daemon
	jitcctl compile saxpy.cl --target gfx1030 --json | holds '.kernels[0].name == "saxpy"'
	pgrep --parent "$DAEMON_PID" --list-full | grep -qF "$INSTALLED/libexec/jitc/jitc-worker"
}

@test "uninstall removes every file and directory of jitc's, and nothing else" {
	mkdir -p stage/usr/local/bin
	touch stage/usr/local/bin/other
	make_here install PREFIX=/usr/local DESTDIR="$PWD/stage"
	make_here uninstall PREFIX=/usr/local DESTDIR="$PWD/stage"
	[ "$(cd stage && find . ! -type d -o -name '*jitc*')" = ./usr/local/bin/other ]
}

@test "the libraries export exactly what their headers declare, and the client needs only libc" {
	diff <(declared jitc.h jitc-printf.h) <(exported "$INSTALLED/lib/libjitc-client.so")
	diff <(declared jitc-launch.h) <(exported "$INSTALLED/lib/libjitc-launch.so")
	readelf -d "$INSTALLED/lib/libjitc-client.so" >dynamic
	grep -qF 'soname: [libjitc-client.so.0]' dynamic
	run -1 grep -P 'NEEDED.*\[(?!lib(c|dl|pthread)\.so|ld-linux|lib\w+san\.so)' dynamic
}

@test "each header compiles by itself as C99 and as C++11" {
	for header in "$INSTALLED"/include/*.h; do
		echo "#include <${header##*/}>" >only.c
		cc -std=c99 -pedantic-errors -Wall -Wextra -Werror -I "$INSTALLED/include" -fsyntax-only only.c
		c++ -std=c++11 -pedantic-errors -Wall -Wextra -Werror -I "$INSTALLED/include" -fsyntax-only -x c++ only.c
	done
}

@test "a program builds with pkg-config" {
	write_program
	# shellcheck disable=SC2046 # several words
	cc -std=c99 -Wall -Werror main.c -o main $(PKG_CONFIG_SYSROOT_DIR=$STAGE \
		PKG_CONFIG_PATH=$INSTALLED/lib/pkgconfig pkg-config --cflags --libs jitc-client)
	[ "$(LD_LIBRARY_PATH=$INSTALLED/lib ./main)" = installed ]
}

@test "a program builds with CMake" {
	write_program
	cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.13)
project(user C)
find_package(jitc 0.1 REQUIRED)
add_executable(main main.c)
target_link_libraries(main jitc::client jitc::launch)
END
	unset MAKEFLAGS
	cmake -S . -B out -DCMAKE_PREFIX_PATH="$INSTALLED"
	cmake --build out
	[ "$(out/main)" = installed ]
}

@test "every command has --help, and the manual names each command and option" {
	needs_program man
	manual jitcctl >page 2>warnings
	[ ! -s warnings ]
	commands | grep -qx compile
	for command in $(commands); do
		jitcctl help "$command" | grep -q "^Usage: jitcctl $command "
		grep -qE "^   $command( |$)" page
		for option in $(long_options jitcctl "$command"); do
			grep -qE -- "--$option([^a-z-]|$)" page || fail "no $command --$option"
		done
	done
}

@test "the manual names each setting and function, and the sample's settings are real" {
	needs_program man
	manual jitcd.conf >page
	manual jitcd >>page
	long_options jitcd | grep -qx max-size
	for setting in $(long_options jitcd); do
		grep -qE -- "(^| |--)$setting( |,|$)" page || fail "no $setting"
	done
	manual libjitc-client >page
	for function in $(declared jitc.h); do
		grep -qF "$function(" page || fail "no $function"
	done
	for setting in $(grep -oP '^#\K[a-z0-9-]+(?= = )' "$INSTALLED/share/jitc/jitcd.conf" | xargs); do
		jitcd --help | grep -q -- "--$setting "
	done
}

@test "bash completes commands, options, targets and keys" {
	start_daemon
	local key
	key=$(jitcctl compile saxpy.cl --target gfx1030 --json | jq -r .key)
	completes() {
		bash -c 'source "$0"; COMP_WORDS=(jitcctl "$@") COMP_CWORD=$#
			_jitcctl jitcctl "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"' \
			"$INSTALLED/share/bash-completion/completions/jitcctl" "$@"
	}
	[ "$(completes ins)" = inspect ]
	[ "$(completes exec spi)" = spirv-opt ]
	[ "$(completes compile --no-)" = "--no-cache --no-filesystem" ]
	[ "$(completes compile --outp)" = --output ]
	[ "$(completes compile --target = gfx1030)" = gfx1030 ]
	[ "$(completes inspect '')" = "${key:0:12}" ]
	[ "$(completes compile k.cl -- --no-)" = "" ]
}

@test "zsh completes commands, options and targets" {
	needs_program zsh
	start_daemon
	# Types each line with a Tab into an interactive zsh, whose jitcctl then shows what it was given.
	cat >type.zsh <<'END'
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)INSTALLED}/share/zsh/site-functions \$fpath); autoload compinit; compinit -u -D"
for line; do zpty -w shell "$line"$'\t\C-aprint -r -- >>typed '; done
zpty -w shell exit
while zpty -r shell line; do :; done
END
	VISUAL=emacs TERM=xterm timeout 60 zsh -f type.zsh 'jitcctl ins' 'jitcctl compile --no-c' \
		'jitcctl compile --target=spi' 'jitcctl compile sax'
	diff - typed <<'END'
jitcctl inspect
jitcctl compile --no-cache
jitcctl compile --target=spirv
jitcctl compile saxpy.cl
END
}

@test "the Vulkan layer works from a tree that was moved, for a run and for a whole login" {
	# shellcheck source=tests/vulkan/drivers.bash
	source "$ROOT/tests/vulkan/drivers.bash"
	use_radv
	start_daemon
	export XDG_DATA_DIRS=$INSTALLED/share ASAN_OPTIONS=detect_leaks=0
	"$TOOLS/vulkan-probe" compute
	counter_is misses 0
	JITC_VULKAN=1 "$TOOLS/vulkan-probe" compute
	counter_is misses 1

	# Of the two manifests, that of the jitcctl that is run counts.
	VK_LOADER_DEBUG=layer "$JITC_BUILD/bin/jitcctl" run -- "$TOOLS/vulkan-probe" compute 2>log
	[ "$(grep -c 'Inserted device layer.*JITC' log)" = 1 ]
	grep 'Inserted device layer.*JITC' log | grep -F "$JITC_BUILD/lib/jitc"
	XDG_DATA_DIRS='' jitcctl run -- "$TOOLS/vulkan-probe" compute
	VK_INSTANCE_LAYERS=VK_LAYER_JITC_installed jitcctl run -- "$TOOLS/vulkan-probe" compute
	counter_is hits 3
	run -1 grep vulkan <(readelf -d "$INSTALLED/lib/jitc/libjitc-dropins.so")
}
