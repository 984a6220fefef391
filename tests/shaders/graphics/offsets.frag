#version 450

layout(location = 0) in Varyings {
    vec2 uv;
    noperspective vec3 screen_tint;
    flat ivec2 numbers;
    mat2 basis;
    flat double wide;
};
layout(location = 6, component = 1) in float second;

layout(location = 0) out vec4 pixel;

// lavapipe's own interpolateAtOffset() does not agree with its derivatives, so its copy of this
// shader works the values out from those.
#ifdef BY_DERIVATIVES
float linear_at(float value, vec2 offset)
{
    return value + dot(vec2(dFdxFine(value), dFdyFine(value)), offset);
}
#define PERSPECTIVE_AT(v, offset) (linear_at(v * gl_FragCoord.w, offset) / linear_at(gl_FragCoord.w, offset))
#define LINEAR_AT linear_at
#else
#define PERSPECTIVE_AT interpolateAtOffset
#define LINEAR_AT interpolateAtOffset
#endif

void main()
{
    vec2 offset = vec2(0.375, -0.25);

    pixel = vec4(0.5 + 8 * (PERSPECTIVE_AT(uv.y, offset) - interpolateAtCentroid(uv).y),
                 0.5 + 100 * (LINEAR_AT(screen_tint.r, offset) - screen_tint.r),
                 0.5 + 100 * (PERSPECTIVE_AT(second, -offset) - interpolateAtSample(second, 0)), 1);
}
