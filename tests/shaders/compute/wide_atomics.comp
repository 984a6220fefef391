#version 450
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
// test: alone groups=2 set:total=0.5 expect:total=2016.5 set:wide=1,-1 expect:wide=8658654068737,270582939648
layout(local_size_x = 32) in;

layout(binding = 0) buffer Totals { float total; int64_t wide[2]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    atomicAdd(total, float(i));
    atomicAdd(wide[0], int64_t(i) << 32);
    atomicMax(wide[1], int64_t(i) << 32);
}
