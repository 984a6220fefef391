#!/usr/bin/env bats
# Which of a shader's resources share an argument in native code: views of one resource, and no others.

load compiler

# arguments_are NAMES FILE [ARGUMENT...]: the kernel has these arguments on each kind of target.
arguments_are() {
	local target names
	for target in host gfx1030; do
		names=$(jitcctl compile --target $target --json -o out "${@:2}" | jq -r '[.kernels[0].args[].name] | join(" ")')
		[ "$names" = "$1" ] || { echo "$target has: $names" && return 1; }
	done
}

# hlsl STATEMENTS: writes k.comp.hlsl, with the declarations on standard input.
hlsl() { { cat && echo "[numthreads(1, 1, 1)] void main() { $1 }"; } >k.comp.hlsl; }

@test "HLSL's b0, t0 and u0 are three arguments, and stay glslc's binding 0 in SPIR-V" {
	hlsl 'results[0] = values[1] * scale;' <<-'EOF'
		RWStructuredBuffer<float> results : register(u0);
		StructuredBuffer<float> values : register(t0);
		cbuffer Settings : register(b0) { float scale; };
	EOF
	arguments_are 'Settings values results' k.comp.hlsl
	glslc -x hlsl -fshader-stage=comp k.comp.hlsl -o glslc.spv
	jitcctl compile k.comp.hlsl --target spirv -o - | cmp - glslc.spv
	arguments_are 'Settings values results' glslc.spv
	arguments_are 'set0_binding0 set0_binding0_1 set0_binding0_2' k.comp.hlsl -- -O

	for option in -O0 -O; do
		run -0 jitcctl launch k.comp.hlsl --global 1 --arg float:3 --arg float:1,2 --arg float:0 -- $option
		[[ $output == *' = 6' ]]
	done
}

@test "HLSL's textures, samplers and register spaces are apart" {
	hlsl 'image[uint2(0, 0)] = picture.SampleLevel(nearest, 0.5, 0) + texels[0] + other[0] + raw.Load(0);' <<-'EOF'
		SamplerState nearest : register(s0);
		Texture2D<float4> picture : register(t0);
		RWTexture2D<float4> image : register(u0);
		Buffer<float4> texels : register(t0, space1);
		RWStructuredBuffer<float4> other : register(u0, space1);
		ByteAddressBuffer raw : register(t0, space2);
	EOF
	arguments_are 'picture image nearest texels other raw' k.comp.hlsl
}

@test "HLSL's resources without a register are apart, from each other and from u0" {
	hlsl 'first[0] = 1; second[0] = 2; fixed[0] = loose;' <<-'EOF'
		RWStructuredBuffer<int> first;
		RWStructuredBuffer<int> second;
		RWStructuredBuffer<int> fixed : register(u0);
		int loose;
	EOF
	glslc -x hlsl -fshader-stage=comp k.comp.hlsl -o glslc.spv
	jitcctl compile k.comp.hlsl --target spirv -o - | cmp - glslc.spv
	for file in k.comp.hlsl glslc.spv; do
		jitcctl launch $file --global 1 --json --arg first=int:0 --arg second=int:0 --arg fixed=int:0 \
			--arg "\$Global=int:3" | holds '.buffers == {first: [1], second: [2], fixed: [3]}'
	done
}

@test "the counters of HLSL's append and consume buffers are arguments of their own" {
	hlsl 'to.Append(from.Consume());' <<-'EOF'
		ConsumeStructuredBuffer<int> from : register(u0);
		AppendStructuredBuffer<int> to : register(u1);
	EOF
	glslc -x hlsl -fshader-stage=comp k.comp.hlsl -o glslc.spv
	for file in k.comp.hlsl glslc.spv; do
		mapfile -t arguments < <(build $file | jq -r '.kernels[0].args[].name as $name |
			"--arg=int:" + {from: "5,6,7", "from@count": "2", to: "0,0", "to@count": "1"}[$name]')
		jitcctl launch $file --global 1 --json "${arguments[@]}" |
			holds '.buffers | .to == [0, 6] and .["from@count"] == [1] and .["to@count"] == [2]'
	done
}

@test "GLSL's different kinds of resource on one binding are apart" {
	cat >k.comp <<-'EOF'
		#version 450
		layout(binding = 0) uniform Settings { float scale; };
		layout(binding = 0) buffer Results { float result; };
		layout(binding = 0) uniform sampler2D picture;
		layout(binding = 0, r32f) uniform image2D image;
		void main() { result = scale + textureLod(picture, vec2(0), 0).x + imageLoad(image, ivec2(0)).x; }
	EOF
	arguments_are 'Settings picture Results image' k.comp
}

@test "views of one resource share its argument" {
	cat >k.comp <<-'EOF'
		#version 450
		layout(binding = 0) readonly buffer Words { uint word; };
		layout(binding = 0) writeonly buffer Reals { float reals[2]; };
		layout(binding = 1) uniform texture2D picture;
		layout(binding = 1) uniform sampler its_sampler;
		void main() { reals[1] = word + textureLod(sampler2D(picture, its_sampler), vec2(0), 0).x; }
	EOF
	build k.comp | holds '[.kernels[0].bindings[].arg] == [0, 0, 1, 1]'

	hlsl 'words[1] = reals[0];' <<-'EOF'
		[[vk::binding(0)]] RWStructuredBuffer<float> reals;
		[[vk::binding(0)]] RWStructuredBuffer<uint> words;
	EOF
	build k.comp.hlsl | holds '[.kernels[0].bindings[].arg] == [0, 0]'
}
