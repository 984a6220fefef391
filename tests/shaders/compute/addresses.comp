#version 450
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
// test: option=--target-env=vulkan1.3
layout(local_size_x = 32) in;

layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 16) buffer Node { uvec2 values; Node next; };
layout(binding = 0) buffer Memory { uvec4 memory[]; };
layout(push_constant) uniform Push { Node first; };

void main()
{
    uint i = gl_LocalInvocationIndex;
    Node mine = first + i, far = Node(uint64_t(mine) + 16 * 64);

    mine.next = far;
    mine.next.values = Node(uvec2(far + 32)).values + mine.values;
    mine.next = Node(uint64_t(i));
    memory[128 + i].x = uint(uint64_t(far) - uint64_t(first));
}
