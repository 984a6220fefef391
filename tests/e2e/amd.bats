#!/usr/bin/env bats
# AMD code objects: metadata, the hidden arguments, printf, targets and the two builtin libraries.

load compiler

# Debian's ROCm libraries know the first chip, and leave the second to libclc.
ROCM_CHIP=gfx1030
LIBCLC_CHIP=gfx1201

# The offsets from which the one kernel of out.elf loads its arguments, in decimal.
loaded_offsets() {
	llvm-objdump-22 -d out.elf | sed 's| *//.*||' |
		sed -nE 's/.*s_load_.*, (0x[0-9a-f]+|null)$/\1/p; s/.*global_load_.*offset:([0-9]+)$/\1/p' |
		sed 's/null/0/' | xargs printf '%d\n' | sort -nu | xargs
}

# reads EXPRESSION HIDDEN_ARGUMENT...: a kernel that stores it loads those, and nothing else.
reads() {
	local name offsets=0
	echo "kernel void k(global ulong *out, long16 gap) { *out = $1; }" >k.cl
	build k.cl -- -cl-std=CL2.0 >k.json
	for name in "${@:2}"; do
		offset=$(notes out.elf | grep -B2 "value_kind: *hidden_$name$" | awk '/offset:/ { print $NF }')
		holds ".kernels[0].hidden_args[] | select(.name == \"hidden_$name\") | .offset == $offset" <k.json
		offsets+=" $offset"
	done
	# A 16-bit argument may be loaded as half of an aligned word.
	align() { for offset in "$@"; do echo $((offset / 4 * 4)); done | sort -nu | xargs; }
	# shellcheck disable=SC2046,SC2086
	[ "$(align $(loaded_offsets))" = "$(align $offsets)" ]
}

@test "kernels load the hidden arguments from where their notes say, with either library" {
	jitcctl targets --json | holds "[.targets[] | select(.name == (\"$ROCM_CHIP\", \"$LIBCLC_CHIP\"))
		| .builtins] == [\"ROCm\", \"libclc\"]"
	for TARGET in $ROCM_CHIP $LIBCLC_CHIP; do
		reads 'get_global_offset(0)' global_offset_x
		reads 'get_global_offset(1)' global_offset_y
		reads 'get_global_offset(2)' global_offset_z
		reads 'get_num_groups(0)' block_count_x remainder_x
		reads 'get_num_groups(1)' block_count_y remainder_y
		reads 'get_num_groups(2)' block_count_z remainder_z
		reads 'get_global_id(1)' group_size_y global_offset_y
		reads 'get_work_dim()' grid_dims
	done
}

@test "a printf in a helper reaches the format table, exactly, with either library" {
	cat >k.cl <<-'EOF'
		void say(int n) { printf("n: %d\n", n); }
		kernel void a(void) { say(1); }
		kernel void b(global float *o) { printf("%f", *o); }
		kernel void quiet(void) {}
	EOF
	for TARGET in $ROCM_CHIP $LIBCLC_CHIP; do
		build k.cl
		build k.cl >k.json
		holds '.cache == "hit" and ([.printf_formats[].format] | sort) == ["%f", "n: %d\n"]' <k.json
		holds '[.kernels[] | any(.hidden_args[]; .name == "hidden_printf_buffer")]
			== [true, true, false]' <k.json
		id=$(jq '.printf_formats[] | select(.format != "%f") | .id' k.json)
		notes out.elf | grep -F "$id:1:4:n\\72 %d\\n"
		[ "$(notes out.elf | grep -c 'NT_AMDGPU_METADATA\|amdhsa.printf')" = 2 ]
	done
}

@test "eight arguments of every kind" {
	cat >k.cl <<-EOF
		struct small { int i; char c; };
		struct wide { double x, y; };
		typedef float real;
		kernel void k(struct small s, struct wide w, float3 v, real r, local float4 *l,
		              write_only image2d_t i, sampler_t m, global const volatile int *restrict g) {}
	EOF
	build k.cl | jq .kernels[0].args >args.json
	holds 'map([.offset, .size]) == [[0,8], [8,16], [32,16], [48,4], [52,4], [56,8], [64,8], [72,8]]' <args.json
	holds 'map(.alignment) == [4, 8, 16, 4, 4, 8, 8, 8] and .[4].pointee_alignment == 16' <args.json
	holds 'map(.name) == ["s", "w", "v", "r", "l", "i", "m", "g"] and .[3].type == "real"' <args.json
	holds 'map(.kind) == ["value", "value", "value", "value", "local", "image", "sampler", "buffer"]' <args.json
	holds '.[5].access == "write_only" and .[7].address_space == "global"
		and .[7].qualifiers == ["const", "restrict", "volatile"]' <args.json
}

@test "a kernel's resources and its place in the ELF" {
	cat >k.cl <<-EOF
		kernel void deep(global int *o) { volatile int *p = __builtin_alloca(*o); p[o[1]] = 1; }
		kernel __attribute__((reqd_work_group_size(32, 2, 1))) void k(global int *o) {
		    local int shared[100];
		    volatile int own[50];
		    own[o[0]] = shared[o[1]] = 1;
		    barrier(CLK_LOCAL_MEM_FENCE);
		    *o = shared[o[2]];
		}
	EOF
	build k.cl >k.json
	holds '.kernels[0].dynamic_stack' <k.json
	holds '.kernels[1] | .required_group_size == [32, 2, 1] and .max_group_size == 64
		and .local_memory == 400 and .private_memory >= 200 and (.dynamic_stack | not)
		and .vector_registers > 0 and .scalar_registers > 0 and .descriptor == "k.kd"' <k.json

	word_at() { od -An -tx4 -j "$(jq ".kernels[1] | $1" k.json)" -N4 out.elf | xargs; }
	[ "$(word_at .descriptor_offset)" = 00000190 ]           # its first field is the local memory
	[ "$(word_at '.code_offset + .code_size - 4')" = bf810000 ] # s_endpgm
}

@test "every chip compiles, with the wave size that it is listed with" {
	echo 'kernel void k(global float *o) { barrier(CLK_GLOBAL_MEM_FENCE); o[get_global_id(0)] = sqrt(*o); }' >k.cl
	jitcctl targets --json | jq -r '.targets[] | select(.backend == "amd") | "\(.name) \(.wave_size)"' >chips
	[ "$(wc -l <chips)" -ge 42 ]
	run -1 grep 'gfx[67]' chips
	while read -r TARGET lanes; do
		build k.cl | holds ".kernels[0].wave_size == $lanes and .log == \"\""
		notes out.elf | grep -q "amdhsa.target: *amdgcn-amd-amdhsa--$TARGET$"
	done <chips
}

@test "target IDs, wave sizes and code object versions" {
	echo 'kernel void k(void) {}' >k.cl
	abi_version() { llvm-readelf-22 -h out.elf | awk '/ABI Version/ { print $3 + 2 }'; }

	TARGET=gfx90a:xnack-:sramecc+ build k.cl
	notes out.elf | grep 'gfx90a:sramecc+:xnack-'
	[ "$(abi_version)" = 5 ]
	build k.cl -- -mcode-object-version=6 -mwavefrontsize64 | holds '.kernels[0].wave_size == 64'
	[ "$(abi_version)" = 6 ]
	TARGET=gfx11-generic build k.cl
	[ "$(abi_version)" = 6 ]

	for TARGET in gfx700 gfx9999 gfx1030:xnack+ gfx90a:xnack gfx90a:xnack+:xnack- gfx90a:; do
		run -2 build k.cl
	done
	TARGET=gfx90a run -2 build k.cl -- -mno-wavefrontsize64
	TARGET=gfx11-generic run -2 build k.cl -- -mcode-object-version=5
}

@test "math options reach ROCm's control constants" {
	echo 'kernel void k(global float *o) { *o = log(*o) + sqrt(o[1]) + hypot(o[2], o[3]); }' >k.cl
	for option in -O3 -cl-denorms-are-zero -cl-finite-math-only -cl-fast-relaxed-math \
		-cl-fp32-correctly-rounded-divide-sqrt; do
		build k.cl -- $option | jq .kernels[0].code_size
	done >sizes
	[ "$(sort -u sizes | wc -l)" = 5 ]
	build k.cl -- -cl-opt-disable
}

@test "images work with ROCm's libraries; with libclc the error says what to install" {
	echo 'kernel void k(read_only image2d_t i, global float4 *o) { *o = read_imagef(i, (int2)0); }' >k.cl
	TARGET=$ROCM_CHIP emit assembly k.cl | grep image_load
	TARGET=$LIBCLC_CHIP run -1 jitcctl compile k.cl --target $LIBCLC_CHIP
	[[ $output == *"undefined function 'read_imagef("* && $output == *'install rocm-device-libs'* ]]
}

@test "builtins that take pointers link in every version, with either library" {
	cat >k.cl <<-EOF
		kernel void k(global float *f, local float *l, global int *i) {
		    event_t e = async_work_group_copy(l, f, 8, 0);
		    wait_group_events(1, &e);
		    float part;
		    vstore4(vload4(1, f) + fract(*l, &part) + sincos(part, f + 9), 0, f);
		#if __OPENCL_C_VERSION__ >= 200
		    int *p = *i ? i : (int *)l, expected = 1;
		    atomic_init((atomic_int *)p, get_fence(p) + !to_global(p) + !to_local(p) + !to_private(p));
		    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
		    atomic_compare_exchange_strong((atomic_int *)p, &expected, atomic_fetch_add((atomic_int *)i, 1));
		#endif
		#ifdef __opencl_c_work_group_collective_functions
		    i[2] = work_group_reduce_add(i[2]);
		#endif
		}
	EOF
	for TARGET in $ROCM_CHIP $LIBCLC_CHIP; do
		for version in 1.2 2.0 3.0; do build k.cl -- -cl-std=CL$version; done
	done
}

@test "libclc's chips get the corrected tgamma and pow" {
	echo 'kernel void k(global double *o) { *o = tgamma(*o) + pow(o[1], o[2]); }' >k.cl
	TARGET=$LIBCLC_CHIP emit optimized-ir k.cl -- -O0 >k.ll
	grep __jitc_pow k.ll
	run -1 grep 'lgamma' k.ll
}

@test "a float that does not fit an integer is clamped, in one instruction at run time" {
	echo 'kernel void k(global int *o, float x) { float big = 3e10f; o[0] = big; o[1] = x; }' >k.cl
	jitcctl compile k.cl --target $ROCM_CHIP --emit optimized-ir | grep 'i32 2147483647'
	jitcctl compile k.cl --target $ROCM_CHIP --emit assembly >k.s
	grep v_cvt_i32_f32 k.s
	run -1 grep v_cmp k.s
}

@test "the linear id depends on whether the work-group is a partial one, with either library" {
	for TARGET in $LIBCLC_CHIP $ROCM_CHIP; do
		for id in get_local_linear_id get_sub_group_id; do
			[ "$TARGET $id" != "$LIBCLC_CHIP get_sub_group_id" ] || continue
			echo "kernel void k(global ulong *o) { *o = $id(); }" >k.cl
			emit optimized-ir k.cl -- -cl-std=CL2.0 | grep 'call.*amdgcn.workgroup.id.y'
		done
	done
}
