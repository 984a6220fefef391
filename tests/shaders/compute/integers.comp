#version 450
// test: groups=4
layout(local_size_x = 64) in;

struct Result {
    ivec4 signed_values[16];
    uvec4 unsigned_values[20];
};
layout(binding = 0) readonly buffer A { ivec4 a[]; };
layout(binding = 1) readonly buffer B { ivec4 b[]; };
layout(binding = 2) writeonly buffer Results { Result results[]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    ivec4 x = a[i] >> int(i % 31), y = b[i] >> int(i % 29), high, low;
    uvec4 u = uvec4(x), v = uvec4(y), carry, borrow, upper, lower;
    int offset = int(i % 33), count = min(int(i / 7) % 33, 32 - offset);

    imulExtended(x, y, high, low);
    umulExtended(u, v, upper, lower);
    uvec4 sum = uaddCarry(u, v, carry), difference = usubBorrow(u, v, borrow);

    results[i].signed_values = ivec4[](
        x + y * -x, x / (y | 1), abs(x) % (abs(y) | 1), x >> (y & 31), min(x, y) - max(x, y),
        clamp(x, -1000, 1000), sign(x), bitCount(x), findLSB(x), findMSB(x), findMSB(u),
        bitfieldExtract(x, offset, count), bitfieldInsert(x, y, offset, count), high, low,
        ivec4(lessThan(x, y)) + 2 * ivec4(greaterThanEqual(x, y)) + 4 * ivec4(equal(x & 1, y & 1)));
    results[i].unsigned_values = uvec4[](
        u / (v | 1u), u % (v | 1u), u << (v & 31u), u >> (v & 31u), ~u & v, u | v, u ^ v,
        min(u, v), max(u, v), clamp(u, 7u, 0x90000000u), bitfieldReverse(u),
        bitfieldExtract(u, offset, count), sum, carry, difference, borrow, upper, lower,
        uvec4(lessThanEqual(u, v)) + 2u * uvec4(greaterThan(u, v)),
        uvec4(any(lessThan(x, y)), all(notEqual(x & 3, y & 3)), (x.x < 0) != (y.x < 0), !(x.y < 0) || y.y < 0));
}
