#!/usr/bin/env bats
# Separate compilation: objects, libraries and link requests.

load helpers

setup() {
	common_setup
	start_daemon
	cat >main.cl <<-'END'
		int twice(int x);
		extern constant int bias;
		static int own(int x) { return x + 1; }
		kernel void run(global int *out) { out[get_global_id(0)] = twice(own(get_global_id(0))) + bias; }
	END
	cat >twice.cl <<-'END'
		static int own(int x) { return 2 * x; }
		int twice(int x) { return own(x); }
	END
	echo 'constant int bias = 100;' >bias.cl
}

# objects TARGET NAME... [-- BUILD OPTION...]: compile each NAME.cl to NAME.o.
objects() {
	local target=$1 names=()
	for name in "${@:2}"; do
		[ "$name" != -- ] || break
		names+=("$name")
	done
	for name in "${names[@]}"; do
		jitcctl compile "$name.cl" -t "$target" --emit object -o "$name.o" "${@:${#names[@]}+2}"
	done
}

@test "linked objects share functions and variables, and keep their static ones apart" {
	objects host main twice bias
	run -0 jitcctl launch --link main.o twice.o bias.o --global 3 --arg zeros:3 --json
	[ "$(jq -c '[.. | numbers] | .[-3:]' <<<"$output")" = '[102,104,106]' ]
}

@test "a link is cached, keeps the kernels' metadata, and equals a fresh one" {
	objects gfx1030 main twice bias
	run -0 jitcctl compile --link main.o twice.o bias.o -t gfx1030 -o first --json
	[ "$(jq -c '[.cache, (.kernels[] | .name, .args[0].name, .args[0].type)]' <<<"$output")" = '["miss","run","out","int*"]' ]
	run -0 jitcctl compile --link main.o twice.o bias.o -t gfx1030 -o second --json
	[ "$(jq -r .cache <<<"$output")" = hit ]
	jitcctl compile --link main.o twice.o bias.o -t gfx1030 -o fresh --no-cache
	cmp first second
	cmp first fresh
}

@test "a library may leave symbols undefined, and is linked like an object" {
	objects host main twice bias
	jitcctl compile --link main.o twice.o -t host -o library.o -- -create-library
	run -0 jitcctl launch --link bias.o library.o --global 2 --arg zeros:2 --json
	[ "$(jq -c '[.. | numbers] | .[-2:]' <<<"$output")" = '[102,104]' ]
}

@test "a kernel calls one of another object, and both print" {
	printf '%s\n' 'kernel void inner(int x) { printf("inner %d\n", x); }' >inner.cl
	printf '%s\n' 'kernel void inner(int x); kernel void outer(int x) { printf("outer\n"); inner(x + 1); }' >outer.cl
	objects host outer inner
	run -0 jitcctl launch --link outer.o inner.o --kernel outer --global 1 --arg 6 --quiet
	[ "$output" = $'outer\ninner 7' ]
	objects gfx1030 outer inner
	run -0 jitcctl compile --link outer.o inner.o -t gfx1030 -o out --json
	[ "$(jq -c '[.kernels[].name] | sort' <<<"$output")" = '["inner","outer"]' ]
}

@test "undefined symbols are named, for every kind of target" {
	for target in gfx1030 host sm_90; do
		objects $target main
		run -1 jitcctl compile --link main.o -t $target --emit assembly -o out
		[[ $output == *"undefined function 'twice'"* && $output == *"undefined variable 'bias'"* ]]
	done
}

@test "every duplicate symbol is named, with both its objects" {
	objects gfx1030 main twice bias
	cp twice.o twice2.o
	cp main.o main2.o
	run -1 jitcctl compile --link main.o twice.o bias.o twice2.o main2.o -t gfx1030 -o out
	[[ $output == *"'twice' is defined in both twice.o and twice2.o"* ]]
	[[ $output == *"'run' is defined in both main.o and main2.o"* ]]
	[[ $output != *own* && $output != *__clang* ]]
}

@test "a declaration that differs from its definition is an error" {
	echo 'float twice(float x) { return 2 * x; }' >twice.cl
	echo 'int bias(void) { return 1; }' >function.cl
	objects gfx1030 main twice bias function
	run -1 jitcctl compile --link main.o twice.o bias.o -t gfx1030 -o out
	[[ $output == *"'twice' is declared with other types"* ]]
	run -1 jitcctl compile --link main.o function.o -t gfx1030 -o out
	[[ $output == *"'bias' is declared differently in main.o and in function.o"* ]]
}

@test "objects for another target or wave size are refused" {
	objects gfx1030 twice
	run -1 jitcctl compile --link twice.o -t gfx90a -o out
	[[ $output == *"twice.o was compiled for gfx1030, not for gfx90a"* ]]
	run -1 jitcctl compile --link twice.o -t gfx1030 -o out -- -mwavefrontsize64
	[[ $output == *"waves of 32 lanes"* ]]
	objects sm_75 twice
	run -1 jitcctl compile --link twice.o -t host -o out
	[[ $output == *"twice.o was compiled for sm_75, not for host"* ]]
}

@test "what is not an object is refused by name" {
	objects gfx1030 twice
	head -c 200 twice.o >cut.o
	: >empty.o
	echo 'define void @f() { ret void }' | llvm-as-22 -o plain.o
	for file in main.cl empty.o plain.o; do
		run -1 jitcctl compile --link twice.o $file -t gfx1030 -o out
		[[ $output == *"$file is not an object"* ]]
	done
	run -1 jitcctl compile --link cut.o -t gfx1030 -o out
	[[ $output == *"cut.o: error: cannot read the bitcode"* ]]
}

@test "a link takes clLinkProgram's options and no others" {
	objects gfx1030 twice
	run -2 jitcctl compile --link twice.o -t gfx1030 -o out -- -DN=1
	[[ $output == *-DN=1* ]]
	run -2 jitcctl compile --link twice.o -t gfx1030 -o out -- -enable-link-options
	[[ $output == *"needs -create-library"* ]]
}

@test "a link's math options reach a library only with -enable-link-options" {
	echo 'float add(float a, float b) { return a + b; }' >add.cl
	objects gfx1030 add
	jitcctl compile --link add.o -t gfx1030 -o sealed.o -- -create-library
	jitcctl compile --link add.o -t gfx1030 -o open.o -- -create-library -enable-link-options
	for file in add.o open.o sealed.o; do
		jitcctl compile --link $file -t gfx1030 --emit ir -o $file.ll -- -cl-fast-relaxed-math -cl-denorms-are-zero
	done
	grep 'fadd fast' add.o.ll
	grep 'fadd fast' open.o.ll
	grep preserve-sign open.o.ll
	run -1 grep -e 'fadd fast' -e preserve-sign sealed.o.ll
}

@test "the builtins of a link are those that its objects were compiled for" {
	echo 'kernel void k(global float *x) { *x = sqrt(x[1]) + log(x[2]); }' >math.cl
	for option in -w -cl-fp32-correctly-rounded-divide-sqrt -cl-fast-relaxed-math -cl-denorms-are-zero; do
		objects gfx1030 math -- $option
		jitcctl compile --link math.o -t gfx1030 -o linked
		jitcctl compile math.cl -t gfx1030 -o whole -- $option
		cmp linked whole
	done
}

@test "objects that disagree on denormals link, and flush in the builtins only if all do" {
	echo '__device__ float f(float); __global__ void k(float *p) { *p = f(*p); }' >a.cu
	echo '__device__ int reflect(const char *) asm("__nvvm_reflect");
		__device__ float f(float x) { return reflect("__CUDA_FTZ") ? 1 : 2; }' >b.cu
	while read -r a b stored; do
		jitcctl compile a.cu -t sm_90 --emit object -o a.o -- "$a"
		jitcctl compile b.cu -t sm_90 --emit object -o b.o -- "$b"
		jitcctl compile --link a.o b.o -t sm_90 --emit assembly -o out
		grep -iE "$stored" out
	done <<-'END'
		--use_fast_math --ftz=false 0f40000000|1073741824
		--ftz=false --ftz=true 0f40000000|1073741824
		--ftz=true --use_fast_math 0f3f800000|1065353216
	END

	for target in host sm_90 gfx1030; do
		objects $target main -- -cl-denorms-are-zero -cl-fast-relaxed-math
		objects $target twice bias
		jitcctl compile --link main.o twice.o bias.o -t $target --emit assembly -o out
	done
}

@test "a long list of objects links, and a late one may offer what an early one needs" {
	echo 'int late(void); kernel void k(global int *p) { *p = late(); }' >k.cl
	echo 'define linkonce_odr i32 @late() { ret i32 7 }' >late.ll
	echo 'static int nothing(void) { return 0; }' >empty.cl
	for file in k.cl late.ll empty.cl; do jitcctl compile $file --target host --emit object -o $file.o; done
	mapfile -t many < <(yes empty.cl.o | head -n 100)
	run -0 jitcctl launch --link k.cl.o "${many[@]}" late.ll.o "${many[@]}" -g 1 -a 0
	[ "$output" = "p = 7" ]
}
