#version 450
// Vulkan asks for only a few bits of a position between texels, so positions here have no more.
// test: groups=2 tolerance=1e-2
// test: image:nearest=rgba8 sampler:nearest=0,0,0 image:mirrored=rgba32f,8,4 sampler:mirrored=1,0,1
// test: image:clamped=bgra8 sampler:clamped=1,0,2 image:bordered=rgba16f sampler:bordered=1,0,3
// test: image:once=srgb8 sampler:once=0,0,4 image:mipmaps=rgba32f,16,8,1,4 sampler:mipmaps=1,1,0
// test: image:volume=r32f,4,4,4,2 sampler:volume=1,0,0 image:layers=rg16,4,4,3,2 sampler:layers=1,0,2
// test: image:depths=d32f sampler:depths=0,0,0,1 image:separate=r8,8,1 sampler:filters=1,0,0
// test: image:integers=rgba8i image:texels=rgba8,128,1
layout(local_size_x = 64) in;

layout(binding = 0) uniform sampler2D nearest;
layout(binding = 1) uniform sampler2D mirrored;
layout(binding = 2) uniform sampler2D clamped;
layout(binding = 3) uniform sampler2D bordered;
layout(binding = 4) uniform sampler2D once;
layout(binding = 5) uniform sampler2D mipmaps;
layout(binding = 6) uniform sampler3D volume;
layout(binding = 7) uniform sampler2DArray layers;
layout(binding = 8) uniform sampler2DShadow depths;
layout(binding = 9) uniform texture1D separate[2];
layout(binding = 10) uniform sampler filters;
layout(binding = 11) uniform isampler2D integers;
layout(binding = 12) uniform samplerBuffer texels;
layout(binding = 13) buffer Results { vec4 results[][20]; };

vec4 through_function(sampler2D image, vec2 at)
{
    return textureLod(image, at, 0);
}

void main()
{
    uint i = gl_GlobalInvocationID.x;
    vec4 p = (2 * floor(16 * results[i][0]) + 1) / 32;
    float level = float(i % 4), step = exp2(level) / 16;

    results[i] = vec4[](
        through_function(nearest, p.xy), through_function(mirrored, p.xy), textureLod(clamped, p.xy, 0),
        textureLod(bordered, p.xy, 0), textureLod(once, p.xy, 0), textureLod(mipmaps, p.xy, level - 0.5),
        textureGrad(mipmaps, p.xy, vec2(step, 0), vec2(0, step)), textureLod(volume, p.xyz * (2 + 2 * (i % 2)), i % 2),
        textureLod(layers, vec3(p.xy, 2 * p.z), 1), textureLodOffset(nearest, p.xy, 0, ivec2(-3, 2)),
        textureProjLod(mirrored, vec3(p.xy * 4, 4), 0), texelFetch(mipmaps, ivec2(i % 4, i % 2), 2),
        textureGather(nearest, p.xy, 2), textureGatherOffset(clamped, p.xy, ivec2(1, -1)),
        vec4(textureLod(depths, vec3(p.xy, abs(p.z) / 2), 0)),
        textureLod(sampler1D(separate[1], filters), p.x, 0), textureLod(integers, p.xy, 0),
        texelFetch(texels, int(i)), vec4(textureSize(mipmaps, 3 * int(gl_WorkGroupID.x)), textureQueryLevels(mipmaps), 0),
        vec4(textureSize(layers, 1), textureSize(volume, 1).z));
}
