#version 450

layout(location = 0) in vec4 position;
layout(location = 1) in vec2 texture_position;
layout(location = 2) in vec3 color;

layout(location = 0) out Varyings {
    vec2 uv;
    noperspective vec3 screen_tint;
    flat ivec2 numbers;
    mat2 basis;
    flat double wide;
};
layout(location = 6, component = 1) out float second;
layout(location = 6, component = 2) out vec2 last_two;

void main()
{
    gl_Position = position;
    uv = texture_position;
    screen_tint = color;
    numbers = ivec2(gl_VertexIndex + 40, gl_InstanceIndex - 3);
    basis = mat2(color.xy, color.zx);
    wide = 0.125lf + gl_VertexIndex;
    second = color.y;
    last_two = color.zx;
}
