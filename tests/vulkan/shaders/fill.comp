#version 450
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint FACTOR = 1;
layout(binding = 0) buffer Values { uint values[]; };

void main()
{
    values[gl_GlobalInvocationID.x] = gl_GlobalInvocationID.x * FACTOR + 7;
}
