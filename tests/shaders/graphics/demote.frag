#version 450
#extension GL_EXT_demote_to_helper_invocation : require

layout(binding = 0) uniform sampler2D tiles;

layout(location = 0) in vec2 uv;
layout(location = 1) in vec3 tint;

layout(location = 0) out vec4 pixel;

void main()
{
    // A demoted fragment goes on, so that its neighbours have their derivatives.
    if ((int(gl_FragCoord.x) + int(gl_FragCoord.y)) % 3 == 0)
        demote;
    float helpers_beside = abs(dFdxFine(float(helperInvocationEXT())));
    pixel = vec4(8 * abs(dFdyFine(uv.y)), helpers_beside, texture(tiles, uv, 1).r * tint.b, 1);
}
