#!/usr/bin/env bats
# jitcctl compile: its options, outputs and exit statuses.
# shellcheck disable=SC2154,SC2016 # bats sets $stderr; the $ in jq's filters
load ctl

@test "compile: a miss and then a hit, with the same binary and the documented JSON" {
	compile_k --json -o first.elf >first.json
	compile_k --json -o second.elf >second.json
	holds '.cache == "miss" and (.key | test("^[0-9a-f]{64}$")) and .log == ""' <first.json
	holds '[.kernels[0].args[] | [.name, .kind, .offset, .size]] ==
		[["x", "buffer", 0, 8], ["i", "value", 8, 16]]' <first.json
	holds '.kernels[0] | .name == "scale" and (.hidden_args | length > 0)' <first.json
	holds --slurpfile first first.json '. == ($first[0] | .cache = "hit")' <second.json
	cmp first.elf second.elf
	[ "$(head -c 4 first.elf)" = $'\x7fELF' ]
}

@test "compile: describes the result, unless -o takes it" {
	run -0 compile_k
	[[ $output == "k.cl for gfx1030: miss"*"kernel scale"*" x "*" buffer "* ]]
	run -0 compile_k -o k.elf
	[ -z "$output" ]
	compile_k -o - | cmp - k.elf
	run -0 compile_k -o k.elf --verbose
	[[ $output == *": hit"*hidden* ]]
}

@test "compile: a rejected source exits with 1, shows its log and writes nothing" {
	echo 'kernel void k(void) { nonsense; }' >bad.cl
	run -1 --separate-stderr jitcctl compile bad.cl --target gfx1030 -o bad.elf
	[[ -z $output && $stderr == *"bad.cl:1:"*nonsense* ]]
	[ ! -e bad.elf ]
	run -1 jitcctl compile bad.cl --target gfx1030 --json
	holds '.cache == "hit" and .rejected and (.log | contains("nonsense"))' <<<"$output"
}

@test "compile: wrong usage exits with 2 and names the fault" {
	refused() {
		run -2 jitcctl "${@:2}"
		[[ $output == *"$1"* ]] || fail "$output"
	}
	cp k.cl k.txt
	refused frobnicate frobnicate
	refused "source file" compile --target gfx1030
	refused --target compile k.cl
	refused gfx9999 compile k.cl --target gfx9999
	refused absent.cl compile absent.cl --target gfx1030
	refused "Is a directory" compile include --target gfx1030
	refused --language compile k.txt --target gfx1030
	refused fortran compile k.cl --target gfx1030 --language fortran
	refused "second source" compile k.cl k.txt --target gfx1030
	refused --frob compile k.cl --target gfx1030 --frob
	refused -frob compile k.cl --target gfx1030 -- -frob
	refused "-DN=4 looks like a build option" compile k.cl --target gfx1030 -DN=4
	refused "after '--'" warm k.cl --target gfx1030 -I include
	refused "after '--'" launch k.cl --global 1 -cl-std=CL2.0
	refused quote compile k.cl --target gfx1030 --options '-I "open'
	refused soon compile k.cl --target gfx1030 --timeout soon
	refused 0=x compile k.cl --target gfx1030 --constant 0=x
	refused 0=char:256 compile k.cl --target gfx1030 --constant 0=char:256
	refused nowhere/k.elf compile k.cl --target gfx1030 -o nowhere/k.elf -- -I include
	refused overwrite compile k.cl --target gfx1030 -o ./k.cl -- -I include
	cmp k.cl k.txt
}

@test "compile: a limit, a full disk, a timeout or no daemon exits with 3" {
	truncate -s 65M huge.cl
	run -3 jitcctl compile huge.cl --target gfx1030
	[[ $output == *"64 MiB"* ]]
	run -3 compile_k -o /dev/full
	[[ $output == *"No space"* ]]
	run -3 sh -c 'jitcctl stats >/dev/full'

	kill -STOP "$DAEMON_PID"
	run -3 compile_k --no-cache --timeout 100ms
	stop_daemon
	run -3 compile_k
	[[ $output == *"$JITC_SOCKET"* ]]
}

@test "compile: each word after -- arrives as it was typed" {
	mv include 'a "b'\''\c'
	cat >>k.cl <<'END'
#define TEXT(x) #x
#pragma message(S)
constant int v[] = V;
END
	run -0 jitcctl compile k.cl --target gfx1030 --json -- -I 'a "b'\''\c' '-DV={1, 2}' -D 'S="a\\ b"'
	holds '.log | contains("a\\ b")' <<<"$output"
}

@test "compile: words and --options give one key, and --socket goes before JITC_SOCKET" {
	compile_k -o /dev/null
	JITC_SOCKET=$SCRATCH/absent jitcctl compile k.cl --socket "$SCRATCH/socket" -t gfx1030 --json \
		--options '-I include' | holds '.cache == "hit"'
	compile_k --no-cache --json | holds '.cache == "miss"'
}

@test "compile: standard input, in-memory headers, extensions and no file system" {
	compile_k -o file.elf
	jitcctl compile - --name=k.cl -t gfx1030 --no-filesystem --header scale.h=include/scale.h \
		-o memory.elf <k.cl
	cmp file.elf memory.elf
	run -1 compile_k --no-filesystem
	[[ $output == *scale.h* ]]
	run -1 compile_k --extensions cl_khr_fp16
	[[ $output == *cl_khr_fp64* ]]
}

@test "compile: IR, assembly and a description" {
	run -0 compile_k --emit ir
	[[ $output == *amdgpu_kernel* && $output == *1234567* ]]
	run -0 compile_k --emit assembly
	[[ $output == *s_endpgm* ]]
	compile_k --emit optimized-ir --json | holds '.text | contains("amdgpu_kernel")'
	compile_k --emit description --json |
		holds '[.structs[0].fields[] | [.name, .offset]] == [["tag", 0], ["weight", 8]]'
}

@test "compile: specialization constants take the bits of their type" {
	cat >s.comp <<'END'
#version 450
layout(constant_id = 0) const int count = 1;
layout(constant_id = 1) const float factor = 1;
layout(binding = 0) buffer Data { int n; float x; };
void main() { n = count; x = factor; }
END
	key() { jitcctl compile s.comp -t gfx1030 --json "$@" | jq -er .key; }
	[ "$(key --constant 0=-2 --constant 1=1.5)" = "$(key --constant 0=0xfffffffe --constant 1=0x3fc00000)" ]
	run -0 jitcctl compile s.comp -t gfx1030 --emit optimized-ir --constant 0=-2 --constant 1=1.5
	[[ $output == *"i32 -2"* && $output =~ 1\.5|1069547520 ]]

	run -2 jitcctl compile s.comp -t gfx1030 --constant 1=2
	[[ $output == *1=float:* ]]
	run -2 jitcctl compile s.comp -t gfx1030 --constant 0=2.0
	[ "$(key --constant 1=float:2)" = "$(key --constant 1=2.0)" ]
}

@test "quotes, escape codes and invalid UTF-8 give valid JSON and do not drive the terminal" {
	local name=$'"\e]0;t\a\xff\xc2\x9b.cl'
	printf 'kernel void k(void) { printf("\\033[2J\\xff"); }\n#warning \033[2J\n' >"$name"
	cat >session <<'END'
jitcctl compile ./*t*.cl -t gfx1030 "$@"
jitcctl explain ./*t*.cl -t gfx90a "$@"
jitcctl list "$@"
jitcctl inspect '*' "$@"
jitcctl inspect '*' --ir "$@"
END
	sh session --json >all.json
	holds -s 'length == 5 and .[0].printf_formats[0].format == "\u001b[2J\ufffd"
		and .[2][0].name == "./\"\u001b]0;t\u0007\ufffd\u009b.cl"' <all.json

	on_terminal 'sh session; sh session --json; jitcctl compile ./*t*.cl.absent -t gfx1030; true' >shown
	grep -qF '\x1b]0;t\x07\xff\xc2\x9b.cl' shown
	run -1 env LC_ALL=C grep -aP '[\x00-\x08\x0e-\x1f\x9b\xff]' all.json shown

	run -2 on_terminal 'jitcctl compile k.cl -t gfx1030 -o - -- -I include'
	[[ $output == *terminal* ]]
}

@test "the depfile and the JSON list the files read, on a miss and on a hit" {
	local cache odd='a b#$c'
	mkdir "$odd" empty
	echo '#include "deep.h"' >"$odd/top.h"
	touch "$odd/deep.h" sent.h
	printf '#include <top.h>\n#include "memory.h"\nkernel void k() {}\n' >k.cl
	set -- k.cl --target gfx1030 --header memory.h=sent.h -o k.elf --depfile k.d
	for cache in miss hit; do
		rm -f k.d
		jitcctl compile "$@" --json -- -I empty -I "$odd" >result.json
		[ "$(jq -r '.cache, .files_read[]' result.json)" = "$(printf '%s\n' $cache k.cl sent.h "$odd"/{top,deep}.h)" ]
		cp k.d $cache.d
	done
	jitcctl compile "$@" --no-cache -- -I empty -I "$odd"
	cmp k.d miss.d
	cmp k.d hit.d

	printf 'k.elf: ; false\ninclude k.d\n' >Makefile
	make --question
	touch -d tomorrow "$odd/deep.h"
	run -1 make --question

	run -2 jitcctl compile k.cl --target gfx1030 --depfile k.d
	run -2 jitcctl compile k.cl --target gfx1030 -o new --depfile ./new
	[[ $output == *"name the same file"* ]]
	run -2 jitcctl compile "$@" --depfile "$odd/top.h" -- -I "$odd"
	[[ $output == *"would overwrite"* ]]
	run -2 jitcctl compile "$@" -o "$odd/deep.h" -- -I "$odd"
	[ ! -s "$odd/deep.h" ]
}
