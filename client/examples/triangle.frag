#version 450

layout(binding = 0) uniform sampler2D tiles;

layout(location = 0) in vec2 uv;
layout(location = 1) in vec3 tint;

layout(location = 0) out vec4 pixel;

void main()
{
    pixel = vec4(tint * texture(tiles, uv).rgb, 1);
}
