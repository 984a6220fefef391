#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
// test: groups=4 tolerance=2e-3 option=--target-env=vulkan1.3
layout(local_size_x = 64) in;

struct Numbers {
    i8vec4 bytes;
    u8vec3 unsigned_bytes;
    int8_t byte;
    i16vec2 shorts;
    uint16_t unsigned_short;
    f16vec4 halves;
    i64vec2 longs;
    uint64_t unsigned_long;
    dvec3 doubles;
};
layout(binding = 0) readonly buffer Inputs { Numbers inputs[]; };
layout(binding = 1) writeonly buffer Outputs { Numbers outputs[][2]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    Numbers a = inputs[i], b = inputs[i ^ 1];

    outputs[i][0] = Numbers(a.bytes * b.bytes + (a.bytes >> 2), a.unsigned_bytes / (b.unsigned_bytes | uint8_t(1)),
                            min(a.byte, b.byte), a.shorts * b.shorts - abs(b.shorts), a.unsigned_short >> 3,
                            a.halves * b.halves, a.longs * b.longs + a.longs / ((b.longs >> 30) | 1L),
                            a.unsigned_long % ((b.unsigned_long >> 20) | 1UL), sqrt(abs(a.doubles)) / (3 + b.doubles));
    outputs[i][1] = Numbers(unpack8(int(a.longs.x)), u8vec3(a.shorts.xyx), int8_t(50 * a.doubles.x), i16vec2(a.bytes.xy),
                            uint16_t(a.unsigned_bytes.z), max(floor(a.halves), f16vec4(a.doubles.xyzx)),
                            i64vec2(1e9lf * floor(1024 * a.doubles.xy)), pack64(u32vec2(a.shorts)) << (i % 64),
                            dvec3(a.halves.x, a.longs.y, a.unsigned_long));
}
