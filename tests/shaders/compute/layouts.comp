#version 450
#extension GL_EXT_scalar_block_layout : require
// Every gap in the outputs must keep its bytes.
// test: groups=2 elements=37 option=--target-env=vulkan1.2
layout(local_size_x = 16) in;

struct Inner {
    float scalar;
    vec3 direction;
    vec2 pairs[2];
    bool flag;
    mat3 basis;
};
layout(set = 0, binding = 3, std140) uniform Padded { Inner padded[4]; float floats[5]; };
layout(set = 1, binding = 0, std430) buffer Usual { uint header; Inner usual[]; };
layout(set = 1, binding = 1, scalar) buffer Tight { layout(offset = 20) vec3 lone; Inner tight[]; };
layout(set = 2, binding = 5) buffer Words { uint words[]; };
layout(set = 2, binding = 5) buffer Reals { float reals[]; };
layout(set = 3, binding = 0) buffer Lengths { uint lengths[32]; float values[]; } many[3];
layout(push_constant) uniform Push { layout(offset = 8) vec2 shift; float table[4]; mat2 turn; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    Inner copy = padded[i % 4];

    copy.scalar = floats[i % 5] + table[i % 4];
    copy.pairs[i % 2] = turn * shift;
    copy.flag = i % 3 == 0;
    copy.direction[i % 3] = tight[i].basis[i % 3].y + lone.z;
    usual[i] = copy;
    copy.basis[1] = usual[i].direction;
    tight[i] = copy;

    if (i % 2 == 0)
        words[i] = usual.length() + 100 * tight.length() + 10000 * reals.length();
    else
        reals[i] = many[0].values[i];
    many[1 + gl_WorkGroupID.x].lengths[i] = many[1].values.length();
}
