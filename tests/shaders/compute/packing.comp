#version 450
// test: groups=4
layout(local_size_x = 64) in;

struct Result {
    uint packed[5];
    vec4 unpacked[4];
    uvec2 words;
    double joined;
};
layout(binding = 0) readonly buffer A { vec4 a[]; };
layout(binding = 1) readonly buffer B { uint b[]; };
layout(binding = 2) writeonly buffer Results { Result results[]; };

void main()
{
    uint i = gl_GlobalInvocationID.x, bits = b[i];
    vec4 x = a[i];
    vec2 exact_in_half = floor(x.xy * 256) / 16;

    results[i] = Result(
        uint[](packUnorm4x8(x), packSnorm4x8(x), packUnorm2x16(x.xy), packSnorm2x16(x.zw), packHalf2x16(exact_in_half)),
        vec4[](unpackUnorm4x8(bits), unpackSnorm4x8(bits), vec4(unpackUnorm2x16(bits), unpackSnorm2x16(bits)),
               unpackHalf2x16(bits & 0xbfffbfffu).xyyx),
        unpackDouble2x32(double(x.x)), packDouble2x32(uvec2(bits, 0x40000000u | bits >> 12)));
}
