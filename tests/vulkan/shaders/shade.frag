#version 450
layout(constant_id = 0) const uint FACTOR = 1;
layout(location = 0) out vec4 color;

void main()
{
    color = vec4(floor(gl_FragCoord.xy), FACTOR, 255) / 255;
}
