#version 450

layout(location = 0) in Varyings {
    vec2 uv;
    noperspective vec3 screen_tint;
    flat ivec2 numbers;
    mat2 basis;
    flat double wide;
};
layout(location = 6, component = 1) in float second;
layout(location = 6, component = 2) in vec2 last_two;

layout(location = 0) out vec4 pixel;

void punch_holes()
{
    if (int(gl_FragCoord.x) % 7 == 0 && int(gl_FragCoord.y) % 3 == 0)
        discard;
}

void main()
{
    vec3 slopes = 8 * abs(vec3(dFdxFine(uv.x), dFdyFine(uv.y), fwidthFine(uv.x + uv.y) / 2));
    vec3 colors[] = vec3[](screen_tint, vec3(uv / 5, gl_FrontFacing), vec3(abs(numbers) / 64.0, wide),
                           vec3(basis[0], basis[1].x), vec3(second, last_two), slopes,
                           vec3(gl_FragCoord.zw, gl_FragCoord.x / 256));

    punch_holes();
    pixel = vec4(colors[int(gl_FragCoord.y) % colors.length()], 1);
}
