#version 450
// test: groups=4 tolerance=3e-2
// test: image:sky=rgba32f,4,4,6,2 sampler:sky=1,0,0 image:skies=rgba8,4,4,12 sampler:skies=0,0,0
// test: image:faces=rgba32f,8,8,6
layout(local_size_x = 64) in;

layout(binding = 0) uniform samplerCube sky;
layout(binding = 1) uniform samplerCubeArray skies;
layout(binding = 2, rgba32f) uniform imageCube faces;
layout(binding = 3) buffer Results { vec4 results[][7]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    vec4 random = results[i][0];

    // It may lie beside an edge, but not in a corner, where drivers may differ.
    vec3 d = vec3(1, (2 * floor(8 * random.x) + 1) / 32, (2 * floor(2 * random.y) + 1) / 16);
    d = (i % 2 == 0 ? d : d.xzy) * (random.z < 0 ? -2 : 3);
    d = i % 3 == 0 ? d : i % 3 == 1 ? d.yzx : d.zxy;
    vec3 across = i % 3 == 0 ? vec3(0, 1, 0) : vec3(i % 3 == 1, 0, i % 3 == 2);
    ivec3 at = ivec3(i % 8, i / 8 % 8, i / 64 + 2);

    results[i] = vec4[](textureLod(sky, d, 0), textureLod(sky, d, 1), textureLod(skies, vec4(d, random.w), 0),
                        textureGather(sky, d, 1), textureGrad(sky, d, across * (i % 5 == 0 ? 8 : 0.1), vec3(0)),
                        vec4(textureSize(skies, 0), imageSize(faces).y), imageLoad(faces, at));
    imageStore(faces, at, random);
}
