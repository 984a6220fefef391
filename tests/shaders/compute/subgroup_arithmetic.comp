#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
// The last subgroup is short.
// test: groups=2 tolerance=1e-5 option=--target-env=vulkan1.1
layout(local_size_x = 44) in;

struct Result {
    ivec4 integers[5];
    vec4 reals[2];
    uvec4 looped;
};
layout(binding = 0) readonly buffer Integers { int integers[]; };
layout(binding = 1) readonly buffer Reals { float reals[]; };
layout(binding = 2) buffer Results { Result results[]; };

uint count_active()
{
    return subgroupAdd(1u);
}

void main()
{
    uint i = gl_GlobalInvocationID.x;
    int x = integers[i];
    uint u = uint(x);
    float f = reals[i];

    results[i].integers[0] = ivec4(subgroupAdd(x), subgroupMul(x | 1), subgroupMin(x), subgroupMax(x));
    results[i].reals[0] = vec4(subgroupAdd(vec2(f, 1)), subgroupMin(f), subgroupMax(f));
    if (u % 3 != 0) {
        results[i].integers[1] = ivec4(subgroupMin(u), subgroupMax(u), subgroupAnd(u | 0xfff0u), subgroupOr(u & 0x111u));
        results[i].integers[2] = ivec4(subgroupXor(x), subgroupInclusiveAdd(x), subgroupExclusiveAdd(x), subgroupExclusiveMul(x | 1));
        results[i].integers[3] = ivec4(subgroupExclusiveMin(x), subgroupExclusiveMax(x), subgroupExclusiveMin(u), subgroupExclusiveAnd(u));
        results[i].reals[1] = vec4(subgroupInclusiveMul(1 + f / 8), subgroupExclusiveAdd(f), subgroupExclusiveMin(f), subgroupExclusiveMax(f));
    } else {
        results[i].integers[4] = ivec4(subgroupAnd(x > 0), subgroupOr(x > 0), subgroupXor(x > 0), count_active());
    }

    // Lanes leave the loop at different times, and must meet again in each round and after it.
    uvec4 looped = uvec4(0);
    for (uint round = 0; round < u % 5; round++) {
        looped.x = 37 * looped.x + count_active();
        if ((u >> (8 + round)) % 2 == 0)
            looped.y = 37 * looped.y + count_active();
    }
    looped.z = count_active();
    results[i].looped = looped;
}
