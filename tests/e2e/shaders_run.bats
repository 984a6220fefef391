#!/usr/bin/env bats
# Shaders and OpenCL's SPIR-V, run on the host target.

load helpers
load ../shaders/shaders
load ../vulkan/drivers

setup() {
	common_setup
	start_daemon
}

# assemble NAME: a module of OpenCL's from standard input, after the declarations that all share.
assemble() {
	{
		printf 'OpCapability %s\n' Addresses Kernel Linkage Int8 Int64
		echo '%std = OpExtInstImport "OpenCL.std"'
		echo 'OpMemoryModel Physical64 OpenCL'
		sed '/^TYPES$/c\
%void = OpTypeVoid %char = OpTypeInt 8 0 %int = OpTypeInt 32 0 %long = OpTypeInt 64 0\
%bool = OpTypeBool %ints = OpTypePointer CrossWorkgroup %int %kernel = OpTypeFunction %void %ints\
%unary = OpTypeFunction %int %int %zero = OpConstant %int 0 %one = OpConstant %int 1'
	} | spirv-as --target-env spv1.2 -o "$1" -
}

@test "each family of instructions gives what lavapipe gives" {
	use_lavapipe
	compare_instruction_families
}

@test "the compute shaders of the GLSL manifest give what lavapipe gives" {
	use_lavapipe
	compare_glsl_manifest
}

@test "a sample of the relaxed GLSL manifest gives what lavapipe and piglit give" {
	use_lavapipe
	compare_relaxed_manifest some
}

@test "the comparison notices a wrong value" {
	use_lavapipe
	run -1 "$TOOLS/compare-shader" "$SHADERS/compute/wide_atomics.comp" expect:total=2016
	[[ $output == *"2016.5, not 2016"* ]]
	run -1 "$TOOLS/compare-shader" "$SHADERS/compute/transcendental.comp" tolerance=1e-12
}

@test "the triangle example draws lavapipe's picture" {
	use_lavapipe
	draw client/examples/triangle.vert client/examples/triangle.frag
}

@test "interpolation, derivatives and discard match lavapipe" {
	use_lavapipe
	draw tests/shaders/graphics/varyings.vert tests/shaders/graphics/varyings.frag
	draw client/examples/triangle.vert tests/shaders/graphics/demote.frag
	draw tests/shaders/graphics/varyings.vert tests/shaders/graphics/offsets.frag
}

@test "a vertex shader gets the draw's parameters if it asks for them" {
	cat >draw.vert <<-'END'
		#version 460
		layout(push_constant) uniform Push { int last; };
		layout(location = 0) out ivec4 seen;
		void main() { seen = ivec4(gl_BaseVertex, gl_BaseInstance, gl_DrawID, gl_VertexIndex + last); }
	END
	run -0 jitcctl launch draw.vert --kernel main --global 64 --arg null --arg int:zeros:12 --arg 1 \
		--arg 48 --arg 0 --arg 20 --arg 9 --arg base_vertex=-5 --arg base_instance=6 --arg draw_index=7 --arg int:100
	[[ $(xargs <<<"$output") == *"-5 6 7 120"* ]]
	jitcctl compile draw.vert --target gfx1030 --json | holds '.kernels[0].bindings[0].arg == 10'

	sed 's/450/460/; s/gl_InstanceIndex/& + gl_BaseInstance + gl_DrawID/' "$SHADERS/graphics/varyings.vert" >based.vert
	"$JITC_BUILD/examples/triangle" based.vert "$SHADERS/graphics/varyings.frag" based.png
	"$JITC_BUILD/examples/triangle" "$SHADERS"/graphics/varyings.{vert,frag} plain.png
	cmp based.png plain.png
}

@test "a fragment that is uncovered or discarded changes no memory" {
	cat >count.frag <<-'END'
		#version 450
		layout(binding = 0) buffer Marks { int count; int marks[4]; };
		void main() {
			int i = int(gl_FragCoord.x) + 2 * int(gl_FragCoord.y);
			if (i == 1) discard;
			atomicAdd(count, 1);
			marks[i] = 7;
		}
	END
	run -0 jitcctl launch count.frag --kernel main --global 64 --arg int:0,0,0,11 --arg int:zeros:16 \
		--arg 1 --arg 16 --arg float:0,0,0,0,0,1 --arg int:zeros:5
	[[ $output == *"2 7 0 0 7"* ]]
}

@test "OpenCL's SPIR-V: a loop with two entries, and printf" {
	assemble loop.spv <<-'END'
		OpEntryPoint Kernel %outer "outer"
		TYPES
		%ten = OpConstant %int 10 %four = OpConstant %int 4
		%percent = OpConstant %char 37 %d = OpConstant %char 100 %newline = OpConstant %char 10
		%nul = OpConstant %char 0 %Text = OpTypeArray %char %four
		%text = OpConstantComposite %Text %percent %d %newline %nul
		%Format = OpTypePointer UniformConstant %Text %Chars = OpTypePointer UniformConstant %char
		%format = OpVariable %Format UniformConstant %text
		%inner = OpFunction %void None %kernel %p = OpFunctionParameter %ints
		%start = OpLabel %x = OpLoad %int %p %small = OpULessThan %bool %x %four
		OpBranchConditional %small %add %double
		%add = OpLabel %a = OpPhi %int %x %start %b2 %double %a2 = OpIAdd %int %a %one
		OpBranch %double
		%double = OpLabel %b = OpPhi %int %x %start %a2 %add %b2 = OpIAdd %int %b %b
		%again = OpULessThan %bool %b2 %ten
		OpBranchConditional %again %add %end
		%end = OpLabel OpStore %p %b2 OpReturn OpFunctionEnd
		%outer = OpFunction %void None %kernel %q = OpFunctionParameter %ints
		%begin = OpLabel %call = OpFunctionCall %void %inner %q %y = OpLoad %int %q
		%chars = OpBitcast %Chars %format %n = OpExtInst %int %std printf %chars %y
		OpReturn OpFunctionEnd
	END
	run -0 jitcctl launch loop.spv --kernel outer --global 1 --arg 1
	[ "${lines[0]}" = 10 ]
	run -0 jitcctl launch loop.spv --kernel outer --global 1 --arg 4
	[ "${lines[0]}" = 18 ]
}

@test "OpenCL's SPIR-V links: it calls a function of OpenCL C's, and another module's kernel" {
	assemble library.spv <<-'END'
		OpEntryPoint Kernel %step "step"
		OpDecorate %triple LinkageAttributes "triple" Import
		TYPES
		%triple = OpFunction %int None %unary %n = OpFunctionParameter %int OpFunctionEnd
		%step = OpFunction %void None %kernel %p = OpFunctionParameter %ints
		%start = OpLabel %x = OpLoad %int %p %y = OpFunctionCall %int %triple %x %z = OpIAdd %int %y %one
		OpStore %p %z OpReturn OpFunctionEnd
	END
	assemble user.spv <<-'END'
		OpEntryPoint Kernel %twice "twice"
		OpDecorate %step LinkageAttributes "step" Import
		TYPES
		%step = OpFunction %void None %kernel %q = OpFunctionParameter %ints OpFunctionEnd
		%twice = OpFunction %void None %kernel %p = OpFunctionParameter %ints
		%start = OpLabel %a = OpFunctionCall %void %step %p %b = OpFunctionCall %void %step %p
		OpReturn OpFunctionEnd
	END
	echo 'int triple(int x) { return 3 * x; }' >triple.cl
	run -1 jitcctl compile library.spv --target host
	[[ $output == *"undefined function 'triple'"* ]]

	local target file
	for target in gfx1030 host; do
		for file in library.spv user.spv triple.cl; do
			jitcctl compile "$file" --target "$target" --emit object -o "$file.o"
		done
		jitcctl compile --link ./*.o --target "$target" -o program
	done
	run -0 jitcctl launch --link ./*.o --kernel twice --global 1 --arg 2
	[ "$output" = "arg0 = 22" ]
	run -0 jitcctl launch --link ./*.o --kernel step --global 1 --arg 2
	[ "$output" = "arg0 = 7" ]
}

@test "a shader that uses images can be linked from an object" {
	jitcctl compile "$SHADERS/compute/cube_images.comp" --target host --emit object -o cube.o
	[ "$(jitcctl compile --link cube.o --target host --json | jq -r '.kernels[0].bindings[0].type')" = samplerCube ]
}
