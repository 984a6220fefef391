#!/usr/bin/env bats
# The functions that a large source does not call are parsed in parallel, and only once. The oracle is
# a compile with --no-cache, which has the source parsed in the ordinary way.

load compiler

# library [STATEMENT]: 300 KB of static functions, with the statement in the middle one.
library() {
	awk -v middle="${1:-}" 'BEGIN {
		for (f = 0; f < 300; f++) {
			printf "static int f%d(int x)\n{\n", f
			for (i = 0; i < 30; i++)
				printf "    x = x * %d + (x >> %d) + FACTOR;\n", f + i, i
			printf "%s\n    return x;\n}\n", f == 150 ? middle : ""
		}
	}'
}

# The null directive keeps the include from being precompiled.
program() { printf '#\n#include "library.h"\n%s\n' "$1"; }
CALLS='kernel void k(global int *o) { *o = f7(*o) + f299(o[1]); }'

# as_ordinary STATUS [OPTION...]
as_ordinary() {
	run "-$1" --separate-stderr build k.cl --no-cache -- -DFACTOR=1 "${@:2}"
	[ -z "$(shortcuts)" ]
	local log
	log=$(jq .log <<<"$output")
	[ "$1" != 0 ] || mv out.elf ordinary.elf
	run "-$1" --separate-stderr build k.cl -- -DFACTOR=1 "${@:2}"
	holds ".cache == \"miss\" and .log == $log" <<<"$output"
	[ "$1" != 0 ] || cmp out.elf ordinary.elf
}

@test "the code is the same the first time and with the library known" {
	library >library.h
	program "$CALLS" >k.cl
	as_ordinary 0
	[[ $(shortcuts) == *shared-bodies* ]]
	program 'constant struct { int a; } s = { 1 }; kernel void other(global int *o) { *o = f150(s.a); }' >k.cl
	as_ordinary 0
	[[ $(shortcuts) == *known-bodies* ]]
	as_ordinary 0 -g
}

@test "a fault in a function that is not called is reported, also once the library was known" {
	library >library.h
	program "$CALLS" >k.cl
	as_ordinary 0
	library 'x = undeclared;' >library.h
	as_ordinary 1
	library 'x = x / 0;' >library.h
	as_ordinary 0
	holds '.log | contains("division by zero")' <<<"$output"
	as_ordinary 0 -w
	as_ordinary 0 -DAGAIN
}

@test "so is one that a macro brings" {
	library $'#pragma unroll COUNT\nfor (; x; x--) x /= DIVISOR;' >library.h
	program "$CALLS" >k.cl
	as_ordinary 0 -DCOUNT=2 -DDIVISOR=2
	as_ordinary 1 -DCOUNT=-1 -DDIVISOR=2
	as_ordinary 1 -DCOUNT=2 -DDIVISOR=0 -Werror
}

@test "and one that depends on what follows the library" {
	library 'int later(int);' >library.h
	program "$CALLS" >k.cl
	as_ordinary 0
	program "float later(float x) { return x; } $CALLS" >k.cl
	as_ordinary 1

	{ echo 'static int hook(int);' && library 'x = hook(x);'; } >library.h
	program "static int hook(int x) { return x; } $CALLS" >k.cl
	as_ordinary 0
	program "$CALLS" >k.cl
	as_ordinary 0
	holds '.log | contains("is not defined")' <<<"$output"
}

@test "a body that matters without being called is not passed over" {
	{ library && echo 'static __attribute__((used)) int kept(void) { return 1; }'; } >library.h
	for round in 1 2; do
		program "$CALLS // $round" >k.cl
		as_ordinary 0
		llvm-nm-22 out.elf | grep ' kept$'
	done

	library '_Pragma("pack(1)")' >library.h
	for round in 1 2; do
		program "struct s { char c; int i; }; kernel void k(struct s v) {} // $round" >k.cl
		as_ordinary 0
		holds '.kernels[0].args[0].size == 5' <<<"$output"
	done
}

@test "a warning that depends on indentation alone is not lost" {
	program "$CALLS" >k.cl
	library $'for (; x; x--);\nx++;' >library.h
	as_ordinary 0 -Werror
	library $'for (; x; x--);\n    x++;' >library.h
	as_ordinary 1 -Werror
}

@test "the IR does not say where an asm statement stood" {
	library >library.h
	program 'kernel void k(global int *o) { __asm__(""); __asm__ goto("jmp %l0" :::: out); *o = 1; out:; }' >k.cl
	TARGET=host emit ir k.cl -- -DFACTOR=1 >shared.ll
	TARGET=host emit ir k.cl --no-cache -- -DFACTOR=1 | diff shared.ll -
	grep callbr shared.ll
}
