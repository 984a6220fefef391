#!/usr/bin/env bats
# What kernels compute and print. `make test-gpu` runs this file again with TARGET set to the GPU's.

load helpers

setup() { common_setup && start_daemon; }

# launch ARG...: runs the kernel on standard input, which must succeed.
launch() {
	cat >k.cl
	run jitcctl launch k.cl --target "${TARGET:-host}" "$@"
	[[ $output != *"HIP cannot launch"* ]] || skip "${output##*jitcctl: }"
	[ "$status" = 0 ]
}

@test "scalars, vectors and structs arrive at the metadata's offsets" {
	printf '\x07\0\0\0\x09\0\0\0' >pair.bin
	printf '\x01\x02\0\0\0' >packed.bin
	{ printf '\x0b'; head -c 63 /dev/zero; } >aligned.bin
	launch --global 1 -a 1 -a @pair.bin -a 2,3,4 -a 5 -a @packed.bin -a 6.5 -a @aligned.bin \
		-a 12,13 -a 1,2,3,4,5,6,7,14 -a zeros:11 <<-'EOF'
		typedef struct { int a; char b; } pair;
		typedef struct __attribute__((packed)) { char a; int b; } tight;
		typedef struct __attribute__((aligned(64))) { int a; } wide;
		kernel void k(char c, pair p, float3 v, short s, tight t, double d, wide w, char2 n,
		              long8 l, global float *out)
		{
		    p.a += 1;
		    float all[] = { c, p.a, p.b, v.z, s, t.a, t.b, d, w.a, n.y, l.s7 };
		    for (int i = 0; i < 11; i++)
		        out[i] = all[i];
		}
	EOF
	[ "$output" = "out = 1 8 9 4 5 1 2 6.5 11 13 14" ]
}

@test "each work-item has its own copy of a struct argument" {
	launch --global 3 -a int:10,20 -a zeros:3 <<-'EOF'
		typedef struct { int a[2]; } pair;
		kernel void k(pair p, global int *out) { size_t i = get_global_id(0); out[i] = ++p.a[i % 2]; }
	EOF
	[ "$output" = "out = 11 21 11" ]
}

@test "a union that is passed or returned keeps the bytes that are padding in its first member" {
	for level in -O0 -O3; do
		launch --global 1 -a 1,2,3,4,5,6,7,8 -- "$level" <<-'EOF'
			typedef union { struct { char small; int large; } apart; char bytes[8]; } either;
			typedef struct { char tag; either contents[2]; } record;
			either same(either e) { return e; }
			record wrap(either e) { record r = { 9, { e, same(e) } }; return r; }
			kernel void k(global char *p)
			{
			    record r = wrap(*(global either *)p);
			    p[0] = r.tag + r.contents[0].bytes[2] * 10 + r.contents[1].bytes[3] * 20;
			}
		EOF
		[ "$output" = "p = 119 2 3 4 5 6 7 8" ]
	done
}

@test "local variables and local arguments do not overlap, at any optimization" {
	for level in -O0 -O3; do
		launch --kernel k --global 8 --local 4 -a local:5 -a local:4 -a zeros:8 -- "$level" <<-'EOF'
			static __attribute__((noinline)) int mirror(local int *restrict p, int value)
			{
			    size_t i = get_local_id(0);
			    p[3 - i] = -1;
			    barrier(CLK_LOCAL_MEM_FENCE);
			    p[i] = value;
			    barrier(CLK_LOCAL_MEM_FENCE);
			    return p[3 - i];
			}
			kernel void other(global int *out) { local int big[100]; out[0] = mirror(big, 1); }
			kernel void k(local char *bytes, local float4 *vectors, global int *out)
			{
			    local char first;
			    local int second[4];
			    size_t i = get_local_id(0);
			    first = 7;
			    bytes[i + 1] = i;
			    vectors[i] = (float4)(100 * get_group_id(0));
			    int value = mirror(second, 10 * i);
			    out[get_global_id(0)] = 1000 * first + value + bytes[4 - i] + vectors[3 - i].w;
			}
		EOF
		[ "$output" = "out = 7033 7022 7011 7000 7133 7122 7111 7100" ]
	done
}

@test "a restrict pointer sees what another work-item wrote before a barrier" {
	launch --global 64 --local 64 -a 3 -a zeros:1 <<-'EOF'
		void wait(void) { barrier(CLK_GLOBAL_MEM_FENCE); }
		kernel void k(global int *restrict p, global int *restrict sum)
		{
		    int before = *p;
		    wait();
		    if (get_local_id(0) == 0)
		        *p = before + 1;
		    wait();
		    atomic_add(sum, *p);
		}
	EOF
	[ "$output" = $'p = 4\nsum = 256' ]
}

@test "a float that does not fit an integer is clamped, whether or not the compiler knows it" {
	for level in -O0 -O3; do
		launch --global 1 -a 3e10 -a zeros:21 -- "$level" -w <<-'EOF'
			#define CONVERT(x, at) \
			    at[0] = (int)x, at[1] = (uint)-x, at[2] = convert_int2((float2)-x).y, at[3] = (int)(double)x, \
			    at[4] = (long)(x * x) == LONG_MAX, at[5] = (int)(x * NAN), at[6] = (long)(x * INFINITY - x * INFINITY) != 0
			void inlined(float x, global int *at) { CONVERT(x, at); }
			kernel void k(float x, global int *out)
			{
			    CONVERT(3e10f, out);
			    inlined(3e10f, out + 7);
			    CONVERT(x, (out + 14));
			}
		EOF
		local each=" 2147483647 0 -2147483648 2147483647 1 0 0"
		[ "$output" = "out =$each$each$each" ]
	done
}

@test "a reduction with barriers in a loop, over the largest groups" {
	largest=1024
	[[ ${TARGET:-} != gfx* ]] || largest=256
	launch --global 2048 --local $largest -a range:2048 -a local:$largest -a 0 --threads 2 <<-'EOF'
		kernel void k(global const int *in, local int *sums, global int *total)
		{
		    size_t i = get_local_id(0);
		    sums[i] = in[get_global_id(0)];
		    for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
		        barrier(CLK_LOCAL_MEM_FENCE);
		        if (i < step)
		            sums[i] += sums[i + step];
		    }
		    if (i == 0)
		        atomic_add(total, sums[0]);
		}
	EOF
	[ "$output" = "total = 2096128" ]
}

@test "atomics hold between work-groups that run at once" {
	launch --global 65536 --threads 4 -a 0 -a 0 -a long:0 -a float:0 -- -cl-std=CL2.0 <<-'EOF'
		#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
		#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
		kernel void k(global int *count, global ulong *sum, global atomic_long *most,
		              global atomic_float *real)
		{
		    atomic_inc(count);
		    atom_add(sum, 1ul << 32);
		    atomic_fetch_max(most, get_global_linear_id());
		    if (get_local_id(0) > 0)
		        return;
		    float seen = atomic_load(real);
		    while (!atomic_compare_exchange_weak(real, &seen, seen + 1))
		        ;
		}
	EOF
	[ "$output" = $'count = 65536\nsum = 281474976710656\nmost = 65535\nreal = 1024' ]
}

@test "OpenCL C 2.0 and 3.0 have generic pointers and program-scope variables" {
	for standard in CL2.0 CL3.0; do
		launch --kernel k --global 1 -a 1 -- -cl-std="$standard" <<-'EOF'
			global int total = 20;
			global int *global where = &total;
			__attribute__((noinline)) int take(int *p) { return (*p)++; }
			kernel void other(void) { total = 0; }
			kernel void k(global int *out)
			{
			    local int shared;
			    int own = 4000;
			    shared = 300;
			    work_group_barrier(CLK_LOCAL_MEM_FENCE);
			    take(where);
			    *out = take(out) + take(&total) + take(&shared) + take(&own);
			}
		EOF
		[ "$output" = "out = 4322" ]
	done
}

@test "ids, offsets and dimensions reach helpers" {
	launch --global 2,2 --local 1,2 --offset 10,20 -a zeros:4 <<-'EOF'
		__attribute__((const, noinline)) int id(int dimension) { return get_global_id(dimension); }
		kernel void k(global int4 *out)
		{
		    out[get_group_id(0) + 2 * get_local_id(1)] =
		        (int4)(id(0), id(1), get_work_dim(), get_global_size(2) + get_local_size(7));
		}
	EOF
	[ "$output" = "out = 10,20,2,2 11,20,2,2 10,21,2,2 11,21,2,2" ]
}

@test "a constant pointer can point to a buffer, a table, or a table past 64 KiB" {
	launch --global 2 -a 5,6,7,8,9,10,11,12 -a zeros:2 <<-'EOF'
		typedef struct { int a[8]; } row;
		constant int table[8] = { 1, 2, 3, 4 };
		constant int *constant tables[] = { table, table + 2 };
		kernel void k(constant int *in, global int4 *out)
		{
		    size_t i = get_global_id(0);
		    constant int *either = i ? in : table;
		    row copy = *(constant row *)either;
		    out[i] = (int4)(either[1], tables[i][1], copy.a[in[0] - 3], vload2(1, either).y);
		}
	EOF
	[ "$output" = "out = 2,2,3,4 6,4,7,8" ]

	launch --global 1 -a 29999 <<-'EOF'
		constant int table[30000] = { [0] = 1, [29999] = 42 };
		kernel void k(global int *p) { *p = table[*p]; }
	EOF
	[ "$output" = "p = 42" ]
}

@test "dividing by zero is no fault" {
	launch --global 1 --quiet -a -2147483648,-1,0,0 <<-'EOF'
		kernel void k(global int *p)
		{
		    p[3] = p[0] / p[1] + p[0] % p[2] + (uint)p[1] / p[2] + (vload4(0, p) / p[2]).y;
		    printf("alive\n");
		}
	EOF
	[ "$output" = alive ]
}

@test "conversions saturate and round as the standard says" {
	launch --global 1 -a nan,1e-10,-1e-10,1e10,2049,-2.5 -a zeros:8 -a zeros:8 <<-'EOF'
		#pragma OPENCL EXTENSION cl_khr_fp16 : enable
		kernel void k(global const float *x, global long *whole, global half *halves)
		{
		    vstore8((long8)(convert_int_sat(x[0]), convert_long_sat((double)x[0]),
		                    convert_uchar_sat(x[0]), convert_int_sat(x[3]), convert_uint_sat(x[5]),
		                    convert_char_sat_rte(x[5]), convert_char_sat_rtn((half)x[5]),
		                    convert_short2_sat_rtp(vload2(1, x)).y), 0, whole);
		    vstore_half_rtp(x[1], 0, halves);
		    vstore_half_rtn(x[2], 1, halves);
		    halves[2] = convert_half_rtz(x[3]);
		    halves[3] = convert_half_rtp(x[3]);
		    halves[4] = convert_half_rtp((int)x[4]);
		    halves[5] = convert_half((double)x[4]);
		    halves[6] = nextafter((half)x[5], 0.0h);
		    halves[7] = exp2((half)x[5] * 2);
		}
	EOF
	[ "${lines[0]}" = "whole = 0 0 0 2147483647 0 -2 -3 32767" ]
	[ "${lines[1]}" = "halves = 5.9605e-08 -5.9605e-08 65504 inf 2050 2048 -2.498 0.03125" ]
}

@test "math functions keep to the errors that the standard allows" {
	"$TOOLS/accuracy" "${TARGET:-host}"
}

@test "native functions are close to the real ones" {
	launch --global 1 -a 1.7 -a zeros:1 <<-'EOF'
		#define OFF(f) (fabs(native_##f(x) - f(x)) > 1e-4f)
		kernel void k(float x, global int *wrong)
		{
		    *wrong = OFF(exp) + OFF(exp2) + OFF(exp10) + OFF(log) + OFF(log2) + OFF(log10) +
		             OFF(sin) + OFF(cos) + OFF(sqrt) + (fabs(native_powr(x, x) - powr(x, x)) > 1e-4f);
		}
	EOF
	[ "$output" = "wrong = 0" ]
}

@test "a program's own memset and sinf are not the C library's" {
	launch --kernel memcpy --global 1 -a fill:2:3 <<-'EOF'
		__attribute__((noinline)) float sinf(float x) { return -x; }
		__attribute__((noinline)) void memset(global float *p) { p[0] = sinf(p[0]); }
		kernel void memcpy(global float *p)
		{
		    float many[500] = { 0 };
		    many[(int)p[0]] = native_sin(p[1]);
		    memset(p);
		    p[1] = round(100 * (many[(int)p[1]] + many[(int)p[1] + 1]));
		}
	EOF
	[ "$output" = "p = -3 14" ]
}

@test "printf has every conversion, flag, width and precision" {
	launch --global 1 -a -42 -a 1.25 -- -w <<-'EOF'
		kernel void k(int i, float f)
		{
		    printf("%d|%5i|%-5d|%05d|%+d|% d|%.4d|\n", i, i, i, i, -i, -i, i);
		    printf("%u|%o|%#o|%x|%#X|%c|%3c|%%|a:b\\\n", i, 8, 8, 255, 255, 'A', 'b');
		    printf("%hhd|%hhu|%hd|%hx|%ld|%lu|%d|\n", 0x1ff, i, 0x18000, i, -(1l << 40), ~0ul,
		           get_global_size(0));
		    printf("%f|%.1f|%8.2e|%E|%g|%G|%a|%A|%#.0f|%F|\n", f, f, f, f, 1e-5, 1e-5, f, f, f, f);
		    printf("%f|%F|%.17g|\n", f / 0, f / 0, 0.1);
		    printf("%s|%6s|%-6s|%.2s|%s|%d\n", "one", "two", "three", "four", "", printf(""));
		}
	EOF
	diff - <(echo "$output") <<-'EOF'
		-42|  -42|-42  |-0042|+42| 42|-0042|
		4294967254|10|010|ff|0XFF|A|  b|%|a:b\
		-1|214|-32768|ffd6|-1099511627776|18446744073709551615|1|
		1.250000|1.2|1.25e+00|1.250000E+00|1e-05|1E-05|0x1.4p+0|0X1.4P+0|1.|1.250000|
		inf|INF|0.10000000000000001|
		one|   two|three |fo||0
	EOF
}

@test "printf has vectors, and more values than CUDA takes at once" {
	launch --global 1 <<-'EOF'
		#pragma OPENCL EXTENSION cl_khr_fp16 : enable
		kernel void k(void)
		{
		    uint16 n = (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
		    printf("%2.1v4hlf|%v2hhd|%#v3hhx|%v3hd|%v2lg|%v2lu|%.2v2hf\n", (float4)(1, 2, 3, 4.5),
		           (char2)(-1, 2), (uchar3)(250, 251, 252), (short3)(-1, 2, 3), (double2)(0.5, 1e100),
		           (ulong2)(1, ~0ul), (half2)(0.25h, -2.0h));
		    printf("%v16hlx %v16hlx %v8hlx %s\n", n, n, n.hi, "end");
		}
	EOF
	diff - <(echo "$output") <<-'EOF'
		1.0,2.0,3.0,4.5|-1,2|0xfa,0xfb,0xfc|-1,2,3|0.5,1e+100|1,18446744073709551615|0.25,-2.00
		0,1,2,3,4,5,6,7,8,9,a,b,c,d,e,f 0,1,2,3,4,5,6,7,8,9,a,b,c,d,e,f 8,9,a,b,c,d,e,f end
	EOF
}

@test "printf takes literals through variables, choices and helpers" {
	for level in -O0 -O3; do
		launch --global 1 -a 1 -- "$level" <<-'EOF'
			void say(constant char *what, int n) { printf("%s=%d [%s]\n", what, n, n ? "yes" : ""); }
			kernel void k(int n)
			{
			    constant char *format = "%d\n";
			    printf(format, n);
			    say("a rather long name", n);
			    say("b", n - 1);
			}
		EOF
		[ "$output" = $'1\na rather long name=1 [yes]\nb=0 []' ]
	done
}

@test "printf takes strings from tables, structs and buffers" {
	launch --global 1 -a 1 <<-'EOF'
		constant struct { int id; char names[2][40]; } rows[] = { { 0, { "a", "b" } }, { 1, { "c", "a name that is longer than any format" } } };
		kernel void k(int i) { printf("%s|%d\n", rows[i].names[i], i); }
	EOF
	[ "$output" = "a name that is longer than any format|1" ]

	printf '%0200d\0' 7 >text
	for space in constant 'const global'; do
		launch --global 1 -a @text -- -w <<<"kernel void k($space char *s) { printf(\"%s\\n\", s); }"
		[ "$output" = "$(printf %0200d 7)" ]
	done
}

@test "a failed assertion names its line, and NDEBUG removes it" {
	[[ ${TARGET:-} != gfx* ]] || skip "AMD's OpenCL C has no <assert.h>"
	launch --global 4 --quiet -a 2 -- -DNDEBUG <<-'EOF'
		#include <assert.h>
		kernel void k(int n) { assert(get_global_id(0) != n); }
	EOF
	run -1 jitcctl launch k.cl --target "${TARGET:-host}" --global 4 -a 2
	[[ $output == *'get_global_id(0) != n'* && $output == *k.cl:2* ]]
}

@test "to_global, to_local and to_private tell where a generic pointer points" {
	launch --global 1 -a zeros:4 -a local:1 -a 0 -- -cl-std=CL2.0 <<-'EOF'
		kernel void k(global int *p, local int *passed, int zero)
		{
		    local int shared;
		    int own;
		    int *all[] = { p, &shared, passed, &own };
		    for (int i = zero; i < 4; i++)
		        p[i] = 100 * (to_global(all[i]) != NULL) + 10 * (to_local(all[i]) != NULL) +
		               (to_private(all[i]) != NULL);
		}
	EOF
	[ "$output" = "p = 100 10 10 1" ]
}
