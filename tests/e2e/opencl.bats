#!/usr/bin/env bats
# The OpenCL C front end: options, the forms that a source comes in, includes and the log.

load compiler

STORE='kernel void k(global int *out) { *out = VALUE; }'

# stores VALUE ARGUMENT...: k.cl compiles to a store of that number.
stores() { emit optimized-ir k.cl "${@:2}" | grep "store i32 $1,"; }

# refused TEXT ARGUMENT...: an option error that mentions TEXT.
refused() {
	run -2 jitcctl compile k.cl --target gfx1030 "${@:2}"
	[[ $output == *"$1"* ]]
}

@test "directories with spaces and dashes arrive as they were meant" {
	mkdir 'a b' x-g.pch
	echo '#define VALUE 11' >'a b/v.h'
	echo '#define VALUE 12' >x-g.pch/v.h
	printf '#include <v.h>\n%s\n' "$STORE" >k.cl
	stores 11 --options '-I "a b"'
	stores 11 --options '-I"a b"'
	stores 11 --options '-Ia\ b'
	stores 11 -- -I 'a b'
	stores 12 --options '-I x-g.pch'
}

@test "macros with braces, quotes, escapes and # arrive as they were meant" {
	echo 'kernel void k(global int *out) { int v[] = V; *out = v[1] + sizeof(v); }' >k.cl
	stores 10 --options '-DV={1,2}'
	echo 'kernel void k(global int *out) { *out = sizeof(S) * 100 + S[1]; }' >k.cl
	stores 310 --options '-D S=\"a\n\"'
	stores 310 -- -D 'S="a\n"'
	stores 498 --options '-D XM2S(x)=#x -D S=XM2S(abc)'
	echo "$STORE" >k.cl
	stores 97 --options "-DVALUE='a'"
	stores 2 --options '-DVALUE=1 -UVALUE -DVALUE=2'
}

@test "a wrong option is an error that names it, and the daemon serves on" {
	echo 'kernel void k(void) {}' >k.cl
	refused 'unclosed quote in the option "a b' --options '-I "a b'
	refused 'the option -I needs a value' --options '-DX -I'
	refused "'-cl-nonsense'" -- -cl-nonsense
	refused "'-Xclang'" -- -Xclang -load -Xclang evil.so
	refused "'@file'" -- @file
	refused "'-mllvm'" -- -mllvm -debug
	refused "'other.cl'" -- other.cl
	refused 'CL9.9' -- -cl-std=CL9.9
	refused '-Wnonsense' -- -Wnonsense
	refused '-Wl,-rpath' -- -Wl,-rpath
	refused "'a,b' is not the name of an extension" --extensions a,b
	build k.cl | holds '.kernels[0].name == "k"'
}

@test "a BOM, CRLF, Latin-1, no final newline and a counted NUL give the same code" {
	local text='#define TWICE(x) \\\n  (2 * (x))\n#include "v.h"\nkernel void k(global int *o) { *o = TWICE(o[1]); }'
	echo '#pragma once' >v.h
	printf '%b\n' "$text" >k.cl
	build k.cl -- -Werror
	mv out.elf clean.elf

	printf '\xef\xbb\xbf%b\n' "$text" >bom.cl
	sed 's/$/\r/' k.cl >crlf.cl
	printf '/* caf\xe9 */ // \xe9\n%b\n' "$text" >latin1.cl
	printf '%b' "$text" >unended.cl
	printf '%b\n\0' "$text" >nul.cl
	printf '\xef\xbb\xbf#pragma once\r\n// \xe9' >v.h
	for form in bom crlf latin1 unended nul; do
		build $form.cl -- -Werror | holds '.log == ""'
		cmp clean.elf out.elf
	done
}

@test "UTF-16 is refused by name" {
	echo 'kernel void k(void) {}' | iconv -t UTF-16 >k.cl
	run -1 jitcctl compile k.cl --target gfx1030
	[[ $output == *UTF-16* ]]
}

@test "an empty source is a program without kernels" {
	: >k.cl
	build k.cl | holds '.kernels == []'
	llvm-readelf-22 -h out.elf | grep AMDGPU
}

@test "a source may have any name" {
	for name in -x.cl @x.cl 'a "b".cl' 'é.cl'; do
		echo 'kernel void k(void) {}' | build - -x opencl --name="$name" | holds '.log == ""'
	done
}

@test "each version of OpenCL C has its own features" {
	echo 'kernel void k(global int *out) { *out = __OPENCL_C_VERSION__ * 1000 + __OPENCL_VERSION__; }' >k.cl
	stores 120120
	stores 110120 -- -cl-std=CL1.1
	stores 200200 -- -cl-std=CL2.0
	stores 300300 -- -cl-std=CL3.0

	echo 'global int n; kernel void k(global int *o) { int *p = o; *p = work_group_reduce_add(n); }' >k.cl
	run -1 build k.cl
	build k.cl -- -cl-std=CL2.0
	build k.cl -- -cl-std=CL3.0
}

@test "the request says which extensions the device has" {
	cat >k.cl <<-EOF
		#ifdef cl_khr_fp64
		#define VALUE 1
		#elif defined cl_vendor_unheard_of
		#define VALUE 2
		#endif
		$STORE
	EOF
	stores 1
	stores 2 --extensions 'cl_khr_fp16  cl_vendor_unheard_of'
	stores 1 --extensions cl_khr_fp64 -- -cl-std=CL3.0

	echo 'kernel void k(global double *out) { *out = 1; }' >k.cl
	run -1 build k.cl --extensions cl_khr_fp16
	[[ $output == *cl_khr_fp64* ]]
}

@test "an in-memory header comes before a file, and can include its neighbours" {
	echo '#define VALUE 1' >v.h
	echo '#include "deep/w.h"' >first
	echo '#include "../x.h"' >second
	echo '#define VALUE 2' >third
	printf '#include "v.h"\n%s\n' "$STORE" >k.cl
	stores 1
	stores 2 --header v.h=first --header deep/w.h=second --header x.h=third
	printf '#include <v.h>\n%s\n' "$STORE" >k.cl
	stores 2 --header v.h=third -- -I .
	stores 2 --header v.h=third --name sub/k.cl -- -I .
}

@test "without the file system, only in-memory headers are found" {
	echo '#define VALUE 1' >v.h
	for path in v.h "$PWD/v.h" "<headers>/../v.h"; do
		printf '#if __has_include("%s")\n#define VALUE 1\n#else\n#define VALUE 0\n#endif\n%s\n' \
			"$path" "$STORE" >k.cl
		stores 0 --no-filesystem -- -I "$PWD"
	done
	printf '#include "v.h"\n%s\n' "$STORE" >k.cl
	run -1 build k.cl --no-filesystem
	stores 1 --no-filesystem --header v.h
}

@test "a lookup that failed is part of the result" {
	printf '#if __has_include(<v.h>)\n#include <v.h>\n#else\n#define VALUE 0\n#endif\n%s\n' "$STORE" >k.cl
	stores 0 -- -I later
	mkdir -p later/v.h
	stores 0 -- -I later
	rmdir later/v.h
	echo '#define VALUE 5' >later/v.h
	stores 5 -- -I later
}

@test "#pragma once knows a file by any of its paths" {
	mkdir sub
	printf '#pragma once\nconstant int VALUE = 3;\n' >v.h
	ln -s ../v.h sub/link.h
	printf '#include "v.h"\n#include "sub/../v.h"\n#include "sub/link.h"\n%s\n' "$STORE" >k.cl
	stores 3
}

@test "a file of the user's cannot stand in for the compiler's own header" {
	echo '#error not this one' >opencl-c-base.h
	echo "$STORE" >k.cl
	stores 1 -- -DVALUE=1 -I .
}

@test "a warning is the same cold and warm, and -w and -Werror govern it" {
	printf 'kernel void k(global int *out)\n{\n    *out = 1 / 0;\n}\n' >k.cl
	build k.cl >cold.json
	holds '.cache == "miss" and (.log | startswith("k.cl:3:14: warning: division by zero"))' <cold.json
	build k.cl | holds ".cache == \"hit\" and .log == $(jq .log cold.json)"
	build k.cl -- -w | holds '.log == ""'
	run -1 build k.cl -- -Werror
}

@test "a warning of the optimizer reaches the log too" {
	cat >k.cl <<-EOF
		kernel void k(global int *out) {
		#pragma clang loop vectorize(enable)
		    while (*out) barrier(CLK_GLOBAL_MEM_FENCE);
		}
	EOF
	expect_fresh miss k.cl
	holds '.log | startswith("warning: loop not vectorized")' <fresh.json
	echo '// from the stored kernel' >>k.cl
	expect_fresh miss k.cl
	build k.cl -- -w | holds '.log == ""'
	run -1 build k.cl -- -Werror
	run -1 build k.cl -- -Werror=pass-failed
	build k.cl -- -Werror -Wno-pass-failed | holds '.log == ""'
	build k.cl -- -Werror -Wno-error=pass-failed | holds '.log | startswith("warning")'

	echo 'kernel void k(global int *o) { volatile int a[99]; a[*o] = 1; }' >k.cl
	build k.cl -- -Wframe-larger-than=8 | holds '.log | contains("stack frame size")'
}

@test "a rejected source is cached, and an undefined function is named" {
	echo 'int absent(int); kernel void k(global int *out) { *out = absent(1); }' >k.cl
	run -1 --separate-stderr build k.cl
	holds ".cache == \"miss\" and .log == \"error: undefined function 'absent'\n\"" <<<"$output"
	run -1 --separate-stderr build k.cl
	holds '.cache == "hit"' <<<"$output"
}

@test "a log with escape codes and invalid UTF-8 is valid JSON, and drives no terminal" {
	printf '#pragma message "\033[31m \\" \xff"\n#line 1 "\033]0;x\a"\n#warning \033[2J\xfe\nkernel void k(void) {}\n' >k.cl
	build k.cl | holds '.log | contains("warning")'
	run -0 jitcctl compile k.cl --target gfx1030
	[[ $output == *warning* && $output != *$'\033'* ]]
}

@test "the IR before and after optimization, and the assembly" {
	echo 'kernel void a(global float *o) { *o = sin(*o); } kernel void b(global int *o) { *o = 6 * 7; }' >k.cl
	emit ir k.cl >before.ll
	emit optimized-ir k.cl >after.ll
	grep 'declare .*@_Z3sinf' before.ll
	run -1 grep '@_Z3sinf' after.ll
	llvm-as-22 before.ll
	llvm-as-22 after.ll
	[ "$(grep -c 'define .*amdgpu_kernel' after.ll)" = 2 ]
	emit assembly k.cl | grep 'v_mov_b32.*, 42'
}

@test "debug information names no directory of this machine" {
	echo 'kernel void a(global int *o) { *o = 1; } kernel void b(global int *o) { *o = 2; }' >k.cl
	expect_fresh miss k.cl -- -g
	llvm-dwarfdump-22 --verify out.elf
	llvm-dwarfdump-22 out.elf | grep 'DW_AT_name.*"k.cl"'
	run -1 grep -F "$PWD" out.elf
}

@test "a description has struct layouts and where each kernel is" {
	mkdir include
	echo 'struct inner { int i; char c; };' >include/inner.h
	cat >k.cl <<-EOF
		#include <inner.h>
		typedef struct { char tag; float3 v; struct inner in[2]; } outer;
		struct unused { int x; };
		void helper(struct unused u) {}
		__attribute__((reqd_work_group_size(8, 1, 1)))
		  __kernel void k(global const outer *p) {}
	EOF
	describe k.cl -- -I include >d.json
	holds '[.kernels[] | [.name, .position, .args[0].kind]]
		== [["k", {file: "k.cl", line: 6, column: 17}, "buffer"]]' <d.json
	holds '[.structs[] | [.name, .size, .alignment, [.fields[] | [.name, .offset, .size]]]]
		== [["outer", 48, 16, [["tag", 0, 1], ["v", 16, 16], ["in", 32, 16]]],
		    ["struct inner", 8, 4, [["i", 0, 4], ["c", 4, 1]]]]' <d.json

	echo 'struct inner { long i; char c; };' >include/inner.h
	describe k.cl -- -I include | holds '.structs[1].size == 16'
}

@test "a description has diagnostics as data, with fix-its" {
	printf 'kernel void k(global int *o)\n{\n    if (*o = 1)\n        *o = 2\n}\n' >k.cl
	run -1 --separate-stderr describe k.cl
	holds '.diagnostics[0] | .severity == "warning" and .option == "-Wparentheses"
		and .position == {file: "k.cl", line: 3, column: 12}' <<<"$output"
	holds '.diagnostics[-1] | .severity == "error" and .fixits[0].replacement == ";"
		and .fixits[0].start.line == 4' <<<"$output"
	holds '.kernels[0].position.line == 1' <<<"$output"
}

@test "a union that is passed or returned keeps the bytes in its members' padding" {
	cat >k.cl <<-EOF
		typedef union { struct { char small; long large; } apart; char bytes[16]; } either;
		typedef struct { either inner[1]; } holder;
		either same(either e) { return e; }
		holder same_holder(holder h) { return h; }
		kernel void k(global int *out, either unused) {
		    either e = { .bytes = { 0, 0, 3, 4 } };
		    *out = 10 * same(e).bytes[2] + same_holder((holder){ { e } }).inner[0].bytes[3];
		}
	EOF
	stores 34
}
