#version 450
// test: groups=2 constant:0=24 constant:1=5 constant:2=0 constant:3=0x3fc00000 constant:4=-7
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint ROUNDS = 1;
layout(constant_id = 2) const bool SKIP = true;
layout(constant_id = 3) const float SCALE = 1;
layout(constant_id = 4) const int OFFSET = 0;
layout(constant_id = 5) const int UNCHANGED = 11;

const uint SLOTS = gl_WorkGroupSize.x * ROUNDS + (SKIP ? 0 : 3);
const int MIXED = OFFSET / 2 + (UNCHANGED << 2) - int(ROUNDS > 4);
const ivec2 PAIR = ivec2(MIXED, UNCHANGED).yx;

layout(binding = 0) buffer Results { vec4 results[]; };
shared float slots[SLOTS];

void main()
{
    for (uint i = gl_LocalInvocationID.x; i < SLOTS; i += gl_WorkGroupSize.x)
        slots[i] = SCALE * i;
    barrier();
    if (!SKIP)
        results[gl_GlobalInvocationID.x] = vec4(slots[SLOTS - 1 - gl_LocalInvocationID.x], slots.length(), PAIR);
}
