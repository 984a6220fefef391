#version 450
// test: groups=4 tolerance=2e-5
layout(local_size_x = 64) in;

struct Result {
    vec4 reals[30];
    ivec4 integers[6];
};
layout(binding = 0) readonly buffer A { vec4 a[]; };
layout(binding = 1) readonly buffer B { vec4 b[]; };
layout(binding = 2) writeonly buffer Results { Result results[]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    vec4 x = a[i], y = b[i], t = abs(a[i ^ 1]) / 2, whole;
    ivec4 exponent;
    vec4 fraction = modf(3 * x, whole), mantissa = frexp(100 * x, exponent);
    vec4 special = uintBitsToFloat(uvec4(0x7fc00000, 0x7f800000, 0xff800000, 0) | (i >> 16));

    results[i].reals = vec4[](
        x + y * -x, x / y, mod(4 * x, vec4(0.75, -0.75, 1.5, 2)), round(4 * x), roundEven(floor(8 * x) / 2), trunc(4 * x),
        floor(x), ceil(x), fract(x), sign(x) + abs(y), radians(x) + degrees(y), min(x, y), max(x, y),
        clamp(x, -0.5, 1), mix(x, y, t), mix(x, y, lessThan(x, y)), step(x, y), smoothstep(-1, 1.5, x),
        fma(x, y, t), fraction, whole, mantissa, ldexp(x, ivec4(-3, 0, 5, 20)),
        vec4(length(x), distance(x, y), dot(x, y), length(x.y)), vec4(cross(x.xyz, y.xyz), 0),
        normalize(x), faceforward(x, y, t - 0.5), reflect(x, y), refract(normalize(x), normalize(y), 1.25),
        vec4(ivec2(1000 * x.xy), uvec2(1000 * t.xy)));
    results[i].integers = ivec4[](
        exponent, ivec4(isnan(special)), ivec4(isinf(special)), floatBitsToInt(-x),
        ivec4(lessThanEqual(x, y)) + 2 * ivec4(greaterThan(x, y)) + 4 * ivec4(equal(floor(x), floor(y))),
        ivec4(notEqual(special, special)));
}
