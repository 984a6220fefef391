#version 450
// Vulkan asks for little precision here, and drivers give little.
// test: groups=4 tolerance=1e-3
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer A { vec4 a[]; };
layout(binding = 1) writeonly buffer Results { vec4 results[][20]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    vec4 x = a[i], y = a[i ^ 1], unit = x / 2.1, positive = abs(x) + 0.01;

    results[i] = vec4[](sin(x), cos(x), tan(unit), asin(unit), acos(unit), atan(x), atan(x, y), sinh(x),
                        cosh(x), tanh(x), asinh(x), acosh(1 + positive), atanh(unit), pow(positive, y),
                        exp(x), log(positive), exp2(x), log2(positive), sqrt(positive), inversesqrt(positive));
}
