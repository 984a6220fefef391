#version 450

layout(location = 0) in vec4 position;
layout(location = 1) in vec2 texture_position;
layout(location = 2) in vec3 color;

layout(location = 0) out vec2 uv;
layout(location = 1) out vec3 tint;

void main()
{
    gl_Position = position;
    uv = texture_position;
    tint = color;
}
