#version 450
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#extension GL_EXT_shader_subgroup_extended_types_float16 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
// test: alone option=--target-env=vulkan1.2
// test: expect:sums=6,6,6,6,22,22,22,22 expect:highest=0,-1,3,3,-1,5,7,7
// test: expect:wide=4294967297,0,12884901891,8589934594 expect:halves=1.5,1,0.5,0
layout(local_size_x = 8) in;

layout(binding = 0) buffer Results { int sums[8], highest[8]; int64_t wide[8]; float halves[8]; };

void main()
{
    int i = int(gl_LocalInvocationIndex);
    sums[i] = subgroupClusteredAdd(i, 4);
    highest[i] = -1;
    if (i % 3 != 1 || i == 7)
        highest[i] = subgroupClusteredMax(i, 2);
    wide[i] = subgroupShuffleXor(int64_t(i) * 0x100000001L, 1);
    halves[i] = subgroupShuffleXor(float16_t(i) / 2.0hf, 3);
}
