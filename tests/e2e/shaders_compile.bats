#!/usr/bin/env bats
# GLSL, HLSL and SPIR-V as sources, and SPIR-V as a target.

load helpers
load ../shaders/shaders

setup() {
	common_setup
	start_daemon
	cat >fill.comp <<-'END'
		#version 450
		layout(local_size_x = 8) in;
		layout(constant_id = 3) const int VALUE = -2;
		layout(binding = 0) buffer Data { int data[]; };
		void main() { data[gl_GlobalInvocationID.x] = VALUE; }
	END
}

# reflect FILE TARGET FILTER [OPTION...]
reflect() { jitcctl compile "$1" --target "$2" --json -- "${@:4}" | jq -c "$3"; }

# same_as_glslc FILE [OPTION...]
same_as_glslc() {
	jitcctl compile "$1" --target spirv -o ours.spv -- "${@:2}" >/dev/null &&
		glslc "${@:2}" "$1" -o theirs.spv &&
		cmp ours.spv theirs.spv
}

# changes_as_in_glslc FILE OPTION...: the options give glslc's bytes, and not those in plain.spv.
changes_as_in_glslc() { same_as_glslc "$@" && ! cmp -s ours.spv plain.spv; }

# refused MESSAGE FILE [TARGET]: the source is rejected with this message.
refused() {
	run -1 jitcctl compile "$2" --target "${3:-host}"
	[[ $output == *"$1"* ]]
}

@test "the target spirv gives glslc's bytes, whatever the worker compiled before" {
	cp "$SHADERS"/compute/{control_flow.comp,histogram.comp.hlsl} "$CORPUS"/glsl/gs-vertex-overflow.geom .
	printf '#version 460\n#extension GL_EXT_ray_tracing : require\n%s\n%s\n' \
		'layout(binding = 1) uniform accelerationStructureEXT scene; layout(location = 0) rayPayloadEXT vec4 p;' \
		'void main() { traceRayEXT(scene, 0, 1, 0, 0, 0, vec3(0), 0, vec3(1), 1, 0); }' >ray.rgen
	printf 'uniform sampler2D t; in vec2 uv; out vec4 c; void main() { c = max(texture(t, uv), N); }\n' >loose.glsl
	each same_as_glslc <<-'END'
		control_flow.comp --target-env=vulkan1.3
		control_flow.comp
		control_flow.comp -O --target-spv=spv1.3 --target-env=vulkan1.2
		control_flow.comp -Os
		control_flow.comp -O -O0 -g -c
		control_flow.comp --target-env=opengl
		gs-vertex-overflow.geom
		ray.rgen --target-env=vulkan1.2
		loose.glsl -fshader-stage=frag -std=450core -DN=0.5 -fauto-bind-uniforms -fauto-map-locations -ftexture-binding-base 4 -fnan-clamp
		histogram.comp.hlsl -fshader-stage=compute -fentry-point=count -fhlsl-functionality1
	END
	[ "$(reflect ray.rgen spirv '.kernels[0] | [.stage, .bindings[0].kind]' --target-env=vulkan1.2)" = \
		'["ray_generation","acceleration_structure"]' ]
}

@test "binding bases apply to one stage or to all, as in glslc" {
	cat >kinds.frag <<-'END'
		#version 450
		uniform U { vec4 u; }; buffer B { vec4 b; };
		uniform texture2D t; uniform sampler s; layout(rgba8) uniform image2D i;
		layout(location = 0) out vec4 c;
		void main() { c = u + b + texture(sampler2D(t, s), u.xy) + imageLoad(i, ivec2(0)); }
	END
	glslc -fauto-bind-uniforms kinds.frag -o plain.spv
	each changes_as_in_glslc kinds.frag -fauto-bind-uniforms <<-'END'
		-fubo-binding-base frag 10
		-fcbuffer-binding-base fragment 11
		-fssbo-binding-base frag 12 -fssbo-binding-base vert 13
		-ftexture-binding-base 14 -ftexture-binding-base frag 15
		-fsampler-binding-base frag 16 -fsampler-binding-base 17
		-fimage-binding-base frag 18 -O0
	END
	same_as_glslc kinds.frag -fauto-bind-uniforms -fubo-binding-base comp 10
	cmp ours.spv plain.spv
}

@test "-x chooses the language, and HLSL's registers are placed as in glslc" {
	cat >registers.frag <<-'END'
		cbuffer Scale : register(b0) { float4 scale; };
		Texture2D picture : register(t1);
		SamplerState nearest : register(s2);
		RWStructuredBuffer<float4> seen : register(u3);
		float4 main(float2 uv : UV) : SV_Target { return scale * picture.Sample(nearest, uv) + seen[0]; }
	END
	same_as_glslc registers.frag -x hlsl -fhlsl-iomap
	mv ours.spv plain.spv
	each changes_as_in_glslc registers.frag -xhlsl -fhlsl-iomap <<-'END'
		-fuav-binding-base frag 20
		-fresource-set-binding t1 2 7
		-fresource-set-binding frag t1 2 7 s2 3 8 -fresource-set-binding b0 1 9 -w
	END
	same_as_glslc registers.frag -x hlsl -fhlsl-iomap -fresource-set-binding vert t1 2 7
	cmp ours.spv plain.spv
	[ "$(reflect registers.frag gfx1030 '.kernels[0].bindings[-1] | [.name, .set, .binding]' \
		-x hlsl -fresource-set-binding t1 2 7 -O2)" = '["picture",2,7]' ]
	cp fill.comp fill.hlsl
	same_as_glslc fill.hlsl -x hlsl -x glsl -fshader-stage=comp
}

@test "limits are glslc's, last only for their request, and their file is tracked" {
	sed -i 's/= VALUE;/= gl_MaxDrawBuffers * 100 + gl_MinProgramTexelOffset;/' fill.comp
	glslc fill.comp -o plain.spv
	changes_as_in_glslc fill.comp '-flimit=MaxDrawBuffers 2 MinProgramTexelOffset -3 MaxDrawBuffers 4'
	same_as_glslc fill.comp
	run -1 jitcctl compile fill.comp --target spirv -- '-flimit=MaxComputeWorkGroupSizeX 4'
	[[ $output == *gl_MaxComputeWorkGroupSize* ]]

	run -2 jitcctl compile fill.comp --target spirv -- -flimit-file limits
	[[ $output == *"limits: No such file"* ]]
	glslc --show-limits >limits
	same_as_glslc fill.comp -flimit-file limits
	echo 'MaxDrawBuffers 3' >>limits
	changes_as_in_glslc fill.comp -flimit-file limits
	printf '\xef\xbb\xbfMaxDrawBuffers 3\r\n' >limits
	jitcctl compile fill.comp --target spirv -o odd.spv -- -flimit-file limits
	cmp odd.spv theirs.spv
}

@test "doctor describes the target spirv" {
	jitcctl doctor | grep -E 'spirv +shaderc .*SPIRV-Tools v?[0-9]'
}

@test "reflection gives bindings, layouts and push constants, and the arguments that carry them" {
	local file=$SHADERS/compute/layouts.comp
	[ "$(reflect "$file" host '[.kernels[0].bindings[] | [.name, .kind, .set, .binding, .count, .arg, .size_arg]]')" = \
		'[["Padded","uniform_buffer",0,3,1,0,-1],["Usual","storage_buffer",1,0,1,1,2],["Tight","storage_buffer",1,1,1,3,4],["Words","storage_buffer",2,5,1,5,6],["Reals","storage_buffer",2,5,1,5,6],["many","storage_buffer",3,0,3,7,-1],["Push","push_constant",0,0,1,8,-1]]' ]
	# shellcheck disable=SC2016 # the variables are jq's
	[ "$(reflect "$file" spirv '.structs as $all | [$all[] | select(.name == "Padded" or .name == "Tight") |
		.fields[] | select(.array_stride > 16) | [.offset, .array_stride,
		((.type | split("[")[0]) as $type | $all[] | select(.name == $type) | [.fields[].offset], .fields[4].matrix_stride)]]')" = \
		'[[0,128,[0,16,32,64,80],16],[32,72,[0,4,16,32,36],12]]' ]
	[ "$(reflect fill.comp spirv '[.kernels[0].required_group_size, .constants]')" = \
		'[[8,1,1],[{"name":"VALUE","type":"int","id":3,"default_bits":4294967294}]]' ]
}

@test "reflection gives inputs and outputs, and bindings that are not used" {
	[ "$(reflect "$SHADERS/graphics/varyings.frag" spirv \
		'[.kernels[0].inputs[] | select(.builtin == "") | [.name, .type, .location, .component, .interpolation]] | sort')" = \
		'[["basis","mat2",3,0,"perspective"],["last_two","vec2",6,2,"perspective"],["numbers","ivec2",2,0,"flat"],["screen_tint","vec3",1,0,"linear"],["second","float",6,1,"perspective"],["uv","vec2",0,0,"perspective"],["wide","double",5,0,"flat"]]' ]
	echo 'layout(set = 1, binding = 2) uniform usampler2DArray spare[4];' >>fill.comp
	[ "$(reflect fill.comp gfx1030 '.kernels[0] | [(.args | length), (.bindings[1] | .type, .used, .arg)]')" = \
		'[1,"usampler2DArray[4]",false,-1]' ]
}

@test "includes are tracked, failed lookups too" {
	mkdir one two
	sed -i 's/= -2/= N/; 1a #include <n.glsl>' fill.comp
	echo '#include "deep.glsl"' >two/n.glsl
	echo '#define N 1' >two/deep.glsl
	value() { reflect fill.comp spirv '[.cache, .constants[0].default_bits]' -I one -I two; }
	[ "$(value)" = '["miss",1]' ]
	[ "$(value)" = '["hit",1]' ]
	echo '#define N 2' >two/deep.glsl
	[ "$(value)" = '["miss",2]' ]
	echo '#define N 3' >one/n.glsl
	[ "$(value)" = '["miss",3]' ]
	refused "n.glsl" fill.comp
	echo '#include "n.glsl"' >one/n.glsl
	run -1 jitcctl compile fill.comp --target spirv -- -I one
	[[ $output == *"nested too deeply"* ]]
}

@test "a BOM, CRLF, a Latin-1 comment, no final newline and a final NUL change nothing" {
	jitcctl compile fill.comp --target spirv -o clean.spv
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' fill.comp && printf '// caf\xe9\0'; } >'odd name.comp'
	jitcctl compile 'odd name.comp' --target spirv -o odd.spv -- -Werror
	cmp clean.spv odd.spv
}

@test "specialization constants are part of the request" {
	run -0 jitcctl launch fill.comp --kernel main --global 8 --constant 3=-7 --arg int:zeros:8
	[[ $output == *"-7 -7"* ]]
	jitcctl compile fill.comp --target spirv --constant 3=5 -o five.spv
	spirv-dis five.spv | grep -q 'OpSpecConstant %int 5'
	run -2 jitcctl compile fill.comp --target host --constant 3=0x100000000
	[[ $output == *"does not fit"* ]]
	run -0 jitcctl compile fill.comp --target host --constant 9=1
	[[ $output == *"no specialization constant 9"* ]]
}

@test "wrong options are named" {
	local option
	for option in -fshader-stage=pixel -std=999 --target-env=metal -fubo-binding-base=x -MD; do
		run -2 jitcctl compile fill.comp --target spirv -- "$option"
		[[ $output == *"${option%%=*}"* ]]
	done
	names() {
		run -2 jitcctl compile fill.comp --target spirv -- "${@:2}" && [[ $output == *"$1"* ]]
	}
	each names <<-'END'
		-x -x c
		-fubo-binding-base -fubo-binding-base frag -w
		mesh -fubo-binding-base mesh 1
		stray -fubo-binding-base frag 1 stray
		-fresource-set-binding -fresource-set-binding frag
		s2 -fresource-set-binding t1 0 1 s2 0
		MaxMice -flimit=MaxMice
		MaxLights -flimit=MaxLights
		-fpreserve-bindings -fresource-set-binding t1 0 1 -fpreserve-bindings
	END
	cp fill.comp unknown.glsl
	run jitcctl compile unknown.glsl --target spirv
	[[ $status != 0 && $output == *stage* ]]
	echo 'kernel void k() {}' >k.cl
	run -2 jitcctl compile k.cl --target spirv
}

@test "what is not supported is named" {
	refused "Capability Geometry" "$CORPUS/glsl/gs-vertex-overflow.geom"
	sed 's/= VALUE;/= textureSamples(t);/; 2i layout(binding = 1) uniform sampler2DMS t;' fill.comp >samples.comp
	refused texture2DMS samples.comp
	printf '#version 450\nlayout(location = 0) out vec2 c; void main() { c = gl_PointCoord; }\n' >point.frag
	refused "BuiltIn PointCoord" point.frag
	sed 's/= 8/= 1024, local_size_y = 2/' fill.comp >large.comp
	refused "1024 x 2 x 1" large.comp
}

@test "a damaged module gets a clear error, and one of the other byte order compiles" {
	jitcctl compile fill.comp --target spirv -o good.spv
	cp fill.comp text.spv
	refused "not a SPIR-V module" text.spv
	head -c 201 good.spv >ragged.spv
	refused "not a whole number of words" ragged.spv spirv
	head -c -8 good.spv >short.spv
	refused "invalid SPIR-V" short.spv
	spirv-dis good.spv | sed 's/OpStore \(%[0-9]*\) %VALUE/OpStore \1 \1/' | spirv-as --target-env spv1.0 -o mistyped.spv -
	refused "invalid SPIR-V: OpStore" mistyped.spv gfx1030

	objcopy -I binary -O binary --reverse-bytes=4 good.spv swapped.spv
	jitcctl compile swapped.spv --target spirv -o back.spv
	cmp good.spv back.spv
}

# patched FILE PATTERN REPLACEMENT: in the module's text, where !N is a word that the assembler leaves.
patched() { spirv-dis good.spv | sed "s/$2/$3/" | spirv-as --target-env spv1.0 -o "$1" -; }

@test "a newer source language is accepted, and any other novelty says that the validator is too old" {
	jitcctl compile fill.comp --target spirv -o good.spv
	local language
	for language in 10 11 9999; do # WGSL, Slang, and one that no validator knows
		patched language.spv 'OpSource GLSL' "OpSource !$language"
		jitcctl compile language.spv --target spirv -o back.spv
		cmp language.spv back.spv
	done
	run -0 jitcctl launch language.spv --kernel main --global 8 --arg int:zeros:8
	[[ $output == *"-2 -2"* ]]

	patched capability.spv 'OpCapability Shader' '& OpCapability !31000'
	refused "too old for this module, which uses Capability 31000" capability.spv spirv
	patched extension.spv 'OpCapability Shader' '& OpCapability !31000 OpExtension "SPV_XYZ_later"'
	refused "too old for this module, which uses SPV_XYZ_later" extension.spv
	{ head -c 5 good.spv && printf '\x09' && tail -c +7 good.spv; } >version.spv
	refused "too old for this module, which uses SPIR-V 1.9" version.spv spirv

	patched known.spv 'OpCapability Shader' '& OpExtension "SPV_KHR_8bit_storage" OpReturn'
	refused "invalid SPIR-V" known.spv spirv
}

@test "every test shader compiles for AMD, in both wave sizes, and to PTX" {
	local file
	cp "$SHADERS"/compute/*.comp "$SHADERS"/graphics/* .
	for file in *.comp *.vert *.frag; do
		echo "$file --target gfx1030"
		echo "$file --target sm_90 --emit assembly"
		[[ $file != *image* && $file != sampling* ]] || echo "$file --target gfx1100"
		[[ $file != subgroup* && $file != *.frag ]] || echo "$file --target gfx90a"
	done | each jitcctl compile -o out
}
