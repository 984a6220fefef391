#!/usr/bin/env bats
# LLVM IR as a source.

load helpers

setup() {
	common_setup
	start_daemon
	cat >k.ll <<-'END'
		declare i64 @_Z13get_global_idj(i32)
		define amdgpu_kernel void @count(ptr addrspace(1) %out, i32 %step) {
		  %id = call i64 @_Z13get_global_idj(i32 0)
		  %low = trunc i64 %id to i32
		  %value = mul i32 %low, %step
		  %at = getelementptr i32, ptr addrspace(1) %out, i64 %id
		  store i32 %value, ptr addrspace(1) %at
		  ret void
		}
	END
}

# shaders TRIPLE: write shaders.ll.
shaders() {
	cat >shaders.ll <<-END
		target triple = "$1"
		@tile = internal addrspace(3) global [256 x float] poison
		define amdgpu_vs float @vertex(float inreg %scale, float %x) {
		  %y = fmul float %x, %scale
		  ret float %y
		}
		define amdgpu_ps float @pixel(float %x) {
		  call void asm sideeffect "", "~{v20}"()
		  ret float %x
		}
		define amdgpu_cs void @compute(ptr addrspace(1) inreg %out, i32 %i) {
		  %at = getelementptr float, ptr addrspace(3) @tile, i32 %i
		  %value = load volatile float, ptr addrspace(3) %at
		  store float %value, ptr addrspace(1) %out
		  ret void
		}
	END
}

@test "text, text as an editor saves it, and bitcode give one code object" {
	expect_fresh miss k.ll
	[ "$(jq -c '.kernels[] | [.name, .descriptor, (.args[] | .name, .kind, .offset)]' cached.json)" = '["count","count.kd","out","buffer",0,"step","value",8]' ]
	mv out.elf text.elf
	llvm-as-22 k.ll -o k.bc
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' k.ll && printf '\0'; } >saved.ll
	for file in k.bc saved.ll; do
		expect_fresh miss $file
		cmp out.elf text.elf
	done
}

@test "IR runs on the host with the builtins, and becomes PTX" {
	sed -i s/amdgpu_kernel/ptx_kernel/ k.ll
	run -0 jitcctl launch k.ll --global 3 --arg int:zeros:3 --arg int:7
	[ "$output" = "out = 0 7 14" ]
	jitcctl compile k.ll -t sm_90 --emit assembly -o out
	grep '%ctaid.x' out
}

@test "the IR of an OpenCL source compiles to what the source does" {
	echo 'kernel void k(global float *p, local int *l) { p[get_global_id(0)] = sin(*p) + *l; printf("%d", *l); }' >k.cl
	jitcctl compile k.cl -t gfx1030 --emit ir -o made.ll
	jitcctl compile k.cl -t gfx1030 -o direct --json | jq .kernels,.printf_formats >direct.json
	jitcctl compile made.ll -t gfx1030 -o indirect --json | jq .kernels,.printf_formats >indirect.json
	diff direct.json indirect.json
	cmp direct indirect
}

@test "Mesa's and PAL's shaders are each reported, in a relocatable object" {
	for triple in amdgcn-mesa-mesa3d amdgcn-- amdgcn--amdpal; do
		shaders $triple
		expect_fresh miss shaders.ll
		[ "$(jq -c '[.kernels[] | .name, .stage]' cached.json)" = '["vertex","vertex","pixel","fragment","compute","compute"]' ]
		jq -e '.kernels | .[0].code_size > 0 and .[0].vector_registers <= 8 and .[1].vector_registers >= 21' cached.json
		[ "$(jq '.kernels[2].local_memory' cached.json)" = 1024 ]
		llvm-readelf-22 --file-header --sections --notes out.elf >listing
		grep 'Type: *REL' listing
		grep -F -e .AMDGPU.config -e amdpal.pipelines listing
	done
}

@test "a shader's code is where its metadata says" {
	shaders amdgcn-mesa-mesa3d
	run -0 jitcctl compile shaders.ll -t gfx1030 -o out --json
	local end
	end=$(jq '.kernels[2] | .code_offset + .code_size' <<<"$output")
	# s_endpgm
	[ "$(od -An -tx4 -j $((end - 4)) -N 4 out)" = " bf810000" ]
}

@test "a graphics module gets none of HSA's builtins" {
	sed -i '1i target triple = "amdgcn-mesa-mesa3d"' k.ll
	run -1 jitcctl compile k.ll -t gfx1030 -o out
	[[ $output == *"undefined function 'get_global_id"*"only for amdgcn-amd-amdhsa"* ]]
}

@test "IR that does not parse or verify is rejected, with or without debug information" {
	echo 'define void @f() { bogus }' >bad.ll
	run -1 jitcctl compile bad.ll -t gfx1030 -o out
	[[ $output == *"bad.ll:1:20: error:"* ]]

	echo 'define i32 @f() { %a = add i32 %b, 1  %b = add i32 1, 1  ret i32 %a }' >bad.ll
	for _ in plain debug; do
		llvm-as-22 --disable-verify bad.ll -o bad.bc
		for file in bad.ll bad.bc; do
			run -1 jitcctl compile $file -t gfx1030 -o out
			[[ $output == *"$file: error: invalid LLVM IR"*"does not dominate"* ]]
		done
		echo '!llvm.module.flags = !{!0}  !0 = !{i32 2, !"Debug Info Version", i32 3}' >>bad.ll
	done
}

@test "IR for another machine is rejected, naming what does not fit" {
	while IFS='|' read -r target expected text; do
		echo "$text" >other.ll
		run -1 jitcctl compile other.ll -t "$target" --emit assembly -o out
		[[ $output == *"$expected"* ]]
	done <<-'END'
		gfx1030|is for x86_64-linux-gnu|target triple = "x86_64-linux-gnu"
		sm_90|takes nvptx64-nvidia-cuda|target triple = "amdgcn-amd-amdhsa"
		gfx1030|data layout|target datalayout = "e-p:32:32"
		gfx1030|amdgcn-mesa-mesa3d or|define amdgpu_ps void @f() { ret void }
		sm_90|calling convention of 'f'|define amdgpu_kernel void @f() { ret void }
		gfx1030|calling convention of 'f'|define spir_kernel void @f() { ret void }
		gfx1030|is for gfx900|define amdgpu_kernel void @f() "target-cpu"="gfx900" { ret void }
		gfx1030|give -mwavefrontsize64|define amdgpu_kernel void @f() "target-features"="+wavefrontsize64" { ret void }
		host|no intrinsic llvm.nvvm|define i32 @f() { %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()  ret i32 %x }
		gfx1030|no intrinsic llvm.made.up|declare void @llvm.made.up() define void @f() { call void @llvm.made.up()  ret void }
	END
}

@test "another data layout is taken only if it agrees on the types that the module uses" {
	while IFS='|' read -r expected layout type; do
		cat >other.ll <<-END
			target datalayout = "$layout"
			define ptx_kernel void @k(ptr %p) {
			  %at = getelementptr $type, ptr %p, i64 1
			  store i8 1, ptr %at
			  ret void
			}
		END
		run "-$expected" jitcctl compile other.ll -t sm_90 --emit assembly -o out
		[[ $expected == 0 || $output == *"data layout"*"$type"* ]]
	done <<-'END'
		1|e-i64:32|{ i32, i64 }
		0|e-i64:32|{ i32, float }
		0|e-i64:64-v16:16-v32:32-n16:32:64|{ i32, i64 }
		1|e-i64:64-v96:32|<3 x float>
		1|e-i64:64-p3:32:32|[2 x ptr addrspace(3)]
	END
}

@test "ldexp scales a vector of halves on the host" {
	local lanes
	for lanes in 2 3 4; do
		cat >k.ll <<-END
			define ptx_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %e) {
			  %a = load <$lanes x half>, ptr addrspace(1) %p
			  %n = load <$lanes x i32>, ptr addrspace(1) %e
			  %r = call <$lanes x half> @llvm.ldexp(<$lanes x half> %a, <$lanes x i32> %n)
			  store <$lanes x half> %r, ptr addrspace(1) %p
			  ret void }
		END
		run -0 jitcctl launch k.ll -g 1 -a half:1,3,0,0 -a int:1,-1,3,0
		[ "${lines[0]}" = "p = 2 1.5 0 0" ]
	done
}
