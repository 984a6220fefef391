#!/usr/bin/env bats
# The NVIDIA target, as far as it can be checked without a GPU.

load helpers
load ../kernels/overloads

setup() { common_setup && start_daemon; }

needs_cuda() {
	compgen -G '/usr/local/cuda/lib64/libnvJitLink.so.*' >/dev/null || skip "CUDA's nvJitLink is not installed"
}

kernel() {
	cat >k.cl <<-'EOF'
		#ifdef __CUDA_ARCH__
		#error this is not CUDA C++
		#endif
		kernel void k(char c, constant float *in, local float4 *scratch, global float *out)
		{
		    local float shared[100];
		    float own[50];
		    for (int i = 0; i < 50; i++)
		        own[i] = in[i];
		    shared[get_local_id(0)] = own[c];
		    scratch[get_local_id(0)] = c;
		    barrier(CLK_LOCAL_MEM_FENCE);
		    out[get_global_id(0)] = shared[c] + scratch[c].y;
		}
	EOF
}

layout() {
	jq -c '.kernels[0] | [.args_size, (.args + .hidden_args | map([.offset, .size]))]' "$1"
}

@test "for CUDA, a local argument is an offset and a constant one points to global memory" {
	kernel
	jitcctl compile k.cl --target sm_90 --emit assembly -o k.ptx --json >k.json
	[ "$(layout k.json)" = '[32,[[0,1],[8,8],[16,4],[24,8]]]' ]
	[ "$(jq '.kernels[0].args[2].pointee_alignment' k.json)" = 16 ]
	grep -q '^\.extern \.shared' k.ptx
	run -1 grep -E '\.ptr \.(shared|const)|ld\.const|envreg|call' k.ptx
}

@test "arguments aligned to more than 16 bytes lie where ptxas puts them" {
	echo 'kernel void k(char c, float8 v, long16 w, char d) {}' >k.cl
	while read -r chip expected; do
		jitcctl compile k.cl --target "$chip" --emit assembly --json >k.json
		[ "$(jq -c '.kernels[0].args | map(.offset)' k.json)" = "$expected" ]
	done <<-'EOF'
		sm_80 [0,32,160,288]
		sm_90 [0,16,112,240]
		sm_120 [0,32,128,256]
	EOF
}

@test "a union is passed with the bytes that are padding in its first member" {
	echo 'typedef union { struct { char small; int large; } apart; char bytes[8]; } either;
		__attribute__((noinline)) char get(either e, int i) { return e.bytes[i]; }
		kernel void k(global either *p) { p->bytes[0] = get(*p, p->apart.large); }' >k.cl
	jitcctl compile k.cl --target sm_90 --emit assembly -o k.ptx -- -O0
	grep -E 'st\.param\.(v2\.b32|b32|b64)\s+\[param0\]' k.ptx
}

@test "--global-offset adds hidden arguments" {
	kernel
	jitcctl compile k.cl --target sm_90 --emit assembly --json -- --global-offset >k.json
	[ "$(layout k.json)" = '[60,[[0,1],[8,8],[16,4],[24,8],[32,8],[40,8],[48,8],[56,4]]]' ]
	jq -j .text k.json | grep -q 'ld\.param.*k_param_4'
}

@test "for NVIDIA's OpenCL driver, local pointers stay and ids add its offset" {
	kernel
	jitcctl compile k.cl --target sm_90 --emit assembly --nvidia-opencl -o k.ptx --json >k.json
	[ "$(layout k.json)" = '[32,[[0,1],[8,8],[16,8],[24,8]]]' ]
	grep -q '\.ptr \.shared' k.ptx
	grep -q '%envreg3' k.ptx
	run -2 jitcctl compile k.cl --target sm_90 --emit assembly --nvidia-opencl -- --global-offset
}

@test "every chip gives a cubin, with what its kernel uses" {
	needs_cuda
	kernel
	for chip in $(jitcctl targets --json | jq -r '.. | strings | select(test("^sm_"))'); do
		run jitcctl compile k.cl --target "$chip" -o k.cubin --json
		[[ $status == 3 && $output == *"does not know $chip:"* ]] && continue
		jq -e '.log == "" and (.kernels[0] | .local_memory == 400 and .private_memory >= 200 and
			.vector_registers > 0 and .code_size > 0 and .wave_size == 32)' <<<"$output"
		readelf -h k.cubin | grep -q 'NVIDIA CUDA'
	done
	[ -s k.cubin ]
}

@test "ptxas agrees on the layout of large and strongly aligned arguments" {
	needs_cuda
	for ints in 1 1000 1100 8000; do
		echo "typedef struct { int a[$ints]; } big;
			kernel void k$ints(char c, float8 v, big b, long16 w, char d) {}" | sed "s/big/big$ints/"
	done >k.cl
	for chip in sm_75 sm_89 sm_90; do
		jitcctl compile k.cl --target "$chip" -o k.cubin -- --global-offset
	done
}

@test "a sample of the overloads assembles" {
	needs_cuda
	check_overloads sm_90 101
}

@test "a cubin is the same whatever the worker made before, and however ptxas's threads run" {
	needs_cuda
	kernel
	for n in 1 2 3 4 5 6; do
		echo "kernel void k$n(global double *p) { for (int i = 0; i < $n; i++) p[i] = exp(p[i]) * $n.1; }"
	done >several.cl
	jitcctl compile several.cl --target sm_90 -o first
	for chip in sm_75 sm_80 sm_86; do
		jitcctl compile k.cl --target $chip -o other -- -O0 -g
		jitcctl compile several.cl --target sm_90 -o again --no-cache
		cmp first again
	done

	# LLVM's PTX printer, if it is used twice, remembers the local variables of the last module.
	for n in $(seq 2 40); do
		sed "s/100/$n/" k.cl | jitcctl compile - -x opencl --target sm_90 --emit assembly >k.ptx
		[ "$(grep -c '^\s*\.shared' k.ptx)" = 1 ]
	done
}

@test "a changed comment takes the PTX and the cubin from the cache, and an edit takes neither" {
	needs_cuda
	compile() { jitcctl compile k.cl --target sm_90 --json "$@" | jq -c '.kernels, .log'; }
	kernel
	compile -o first.cubin >first.json
	echo '/* A comment. */' >>k.cl
	compile -o second.cubin | diff first.json -
	cmp first.cubin second.cubin
	counter_is kernels_reused 1

	sed -i 's/shared\[100\]/shared[200]/' k.cl
	compile -o edited.cubin >edited.json
	compile -o fresh.cubin --no-cache | diff edited.json -
	cmp edited.cubin fresh.cubin
	counter_is kernels_reused 1
}

@test "kernels are compiled apart, and share their variables in one text of PTX" {
	cat >k.cl <<-'EOF'
		constant int table[4000] = { 3, 5, 7 };
		global int counter = 9;
		global int *global pointer = &counter;
		__attribute__((noinline)) static int pick(int i) { return table[i] + *pointer; }
		#define KERNEL(name, n) kernel void name(global int *o, local int *l) { \
		    int own[] = { 1, 8, 2, n }; local int s[8]; s[*o] = l[1]; barrier(CLK_LOCAL_MEM_FENCE); \
		    counter = pick(o[1]) + s[o[2]] + own[o[3]] + table[o[4]]; printf("%d", n); }
		KERNEL(a, 1) KERNEL(b, 2) KERNEL(c, 3) KERNEL(d, 4) KERNEL(e, 5)
	EOF
	ptx() { jitcctl compile k.cl --target sm_90 --emit assembly -o - "$@" -- -cl-std=CL2.0; }
	ptx >first.ptx
	[ "$(grep -c '^\.version' first.ptx) $(grep -c ' table\[16000\]' first.ptx)" = '1 1' ]
	ptx --no-cache | cmp - first.ptx

	sed -i 's/KERNEL(c, 3)/kernel void c(global int *o) { *o = printf("%d", 3); }/' k.cl
	ptx | cmp - <(ptx --no-cache)
	(($(counter kernels_reused) >= 2))

	needs_cuda
	jitcctl compile k.cl --target sm_90 -o k.cubin -- -cl-std=CL2.0
	jitcctl compile k.cl --target sm_90 -o k.cubin -- -cl-std=CL2.0 -O0
	echo 'kernel void f(constant int *in, global int *o) { *o = in[table[*o]]; }' >>k.cl
	jitcctl compile k.cl --target sm_90 -o k.cubin -- -cl-std=CL2.0
}

@test "ptxas's warnings and errors reach the log" {
	needs_cuda
	echo 'int f(int n) { return n < 2 ? n : f(n - 1) * f(n - 2); }
		kernel void k(global int *p) { *p = f(*p); }' >k.cl
	jitcctl compile k.cl --target sm_90 --json |
		jq -e '.kernels[0].dynamic_stack and (.log | contains("cannot be statically determined"))'
	run -1 jitcctl compile k.cl --target sm_90 -- -Werror
	echo 'kernel void k(global int *p) { asm volatile("nonsense;"); }' >k.cl
	run -1 jitcctl compile k.cl --target sm_90
	[[ $output == *nonsense* ]]
	echo 'kernel void k(global int *p) { volatile local int big[99999]; *p = big[*p]; }' >k.cl
	run -1 jitcctl compile k.cl --target sm_90
	[[ $output == *"too much shared data"* ]]
}

@test "nvJitLink and libdevice are part of the identity" {
	needs_cuda
	kernel
	mkdir toolkit
	ln -s /usr/local/cuda/{include,lib64,nvvm} toolkit
	restart_daemon --cuda-dir "$PWD/toolkit"
	jitcctl compile k.cl --target sm_90 --emit assembly -o k.ptx
	for part in nvvm lib64; do
		rm "toolkit/$part"
		restart_daemon
		[ "$(jitcctl compile k.cl --target sm_90 --emit assembly --json | jq -r .cache)" = miss ]
	done
}

@test "without the toolkit, PTX still works and a cubin says what to install" {
	kernel
	stop_daemon
	start_daemon --cuda-dir "$PWD/nowhere"
	run -0 jitcctl compile k.cl --target sm_120 --emit assembly
	[[ $output == *".target sm_120"* ]]
	run -3 jitcctl compile k.cl --target sm_90
	[[ $output == *"install nvJitLink"* ]]
	run -2 jitcctl compile k.cl --target sm_52
	[[ $output == *"unknown target sm_52"* ]]
}

@test "sm_101 has PTX under any toolkit, in a version that knows the name" {
	kernel
	jitcctl compile k.cl --target sm_101a --emit assembly -o k.ptx
	grep -x '.target sm_101a' k.ptx
	grep -x '.version 8.[678]' k.ptx
}

@test "a program of many kernels is assembled in groups, with the same code for each" {
	needs_cuda
	kernels() {
		echo 'extern __shared__ int room[]; __device__ __noinline__ int help(int x) { return printf("%d", x) + room[x]; }'
		seq "$@" | sed 's/.*/extern "C" __global__ void k&(int *p) { *p = help(*p) + &; }/'
	}
	code_of() { readelf -x ".text.$2" "$1" 2>/dev/null | grep '^  0x'; }
	kernels 130 >many.cu
	kernels 129 130 >few.cu
	jitcctl compile many.cu --target sm_90 -o many.cubin --json |
		holds '.kernels | length == 130 and all(.vector_registers > 0 and .code_size > 0)'
	jitcctl compile few.cu --target sm_90 -o few.cubin
	code_of few.cubin k130 >expected
	code_of many.cubin k130 | diff expected -
}
