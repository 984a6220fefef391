#version 450
#extension GL_KHR_shader_subgroup_ballot : require
// Inlined whole, this would have 65,536 copies of the first function.
// test: alone set:sums=0,0,0,0 expect:sums=196608,196608,0,196608 option=--target-env=vulkan1.1
layout(local_size_x = 4) in;
layout(binding = 0) buffer Results { uint sums[4]; };

uint total = 0;

void f0() { total += bitCount(subgroupBallot(true).x); }
#define TWICE(name, callee) void name() { callee(); callee(); }
TWICE(f1, f0) TWICE(f2, f1) TWICE(f3, f2) TWICE(f4, f3) TWICE(f5, f4) TWICE(f6, f5) TWICE(f7, f6)
TWICE(f8, f7) TWICE(f9, f8) TWICE(f10, f9) TWICE(f11, f10) TWICE(f12, f11) TWICE(f13, f12)
TWICE(f14, f13) TWICE(f15, f14) TWICE(f16, f15)

void main()
{
    uint i = gl_LocalInvocationIndex;
    if (i != 2)
        f16();
    sums[i] = total;
}
