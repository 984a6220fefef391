#version 450
// test: tolerance=1e-3
// test: image:unorm=rgba8 image:snorm=rgba8_snorm image:halves=rgba16f image:pairs=rg16 image:bytes=rgba8i
// test: image:volume=r32f,8,8,3 image:layers=rgba8ui,8,8,2 image:line=rg16i,64,1 image:texels=rgba32f,64,1
layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0, rgba8) uniform image2D unorm;
layout(binding = 1, rgba8_snorm) uniform image2D snorm;
layout(binding = 2, rgba16f) uniform image2D halves;
layout(binding = 3, rg16) uniform image2D pairs;
layout(binding = 4, rgba8i) uniform iimage2D bytes;
layout(binding = 5, r32f) uniform image3D volume;
layout(binding = 6, rgba8ui) uniform uimage2DArray layers;
layout(binding = 7, rg16i) uniform iimage1D line;
layout(binding = 8, rgba32f) uniform imageBuffer texels;
layout(binding = 9, r32ui) uniform uimage2D counters;
layout(binding = 10) buffer Results { vec4 results[][12]; };

void main()
{
    ivec2 at = ivec2(gl_LocalInvocationID);
    int i = int(gl_LocalInvocationIndex);
    vec4 value = results[i][0];

    results[i] = vec4[](imageLoad(unorm, at), imageLoad(snorm, at), imageLoad(halves, at), imageLoad(pairs, at),
                        imageLoad(bytes, at), imageLoad(volume, ivec3(at, i % 3)), imageLoad(layers, ivec3(at, i % 2)),
                        imageLoad(line, i), imageLoad(texels, i), vec4(imageSize(volume), imageSize(line)),
                        vec4(imageSize(layers), imageSize(texels)), imageLoad(unorm, at - ivec2(9, 0)).xyzz);

    imageStore(unorm, at, value);
    imageStore(unorm, at + ivec2(8, 0), value.wzyx);
    imageStore(snorm, at, value);
    imageStore(halves, at, value);
    imageStore(pairs, at, value);
    imageStore(bytes, at, ivec4(60 * value));
    imageStore(volume, ivec3(at, i % 3), value);
    imageStore(layers, ivec3(at, i % 2), uvec4(100 * abs(value)));
    imageStore(line, i, ivec4(10000 * value));
    imageStore(texels, i, value);
    imageAtomicAdd(counters, at % 3, uint(i));
    imageAtomicMax(counters, at % 2 + 5, uint(i) << 26);
}
