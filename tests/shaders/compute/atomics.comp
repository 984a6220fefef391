#version 450
#extension GL_KHR_memory_scope_semantics : require
// test: groups=3 option=--target-env=vulkan1.1
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Inputs { int inputs[]; };
layout(binding = 1) coherent buffer Totals {
    int sum, lowest, highest;
    uint unsigned_lowest, unsigned_highest, all_bits, any_bits, parity, product;
    int exchanged[192][2];
    int group_sums[3], group_highest[3];
    int reversed[192];
};

shared int tile[64];
shared int shared_highest;

void main()
{
    uint i = gl_GlobalInvocationID.x, local = gl_LocalInvocationID.x;
    int x = inputs[i];

    atomicAdd(sum, x);
    atomicMin(lowest, x);
    atomicMax(highest, x);
    atomicMin(unsigned_lowest, uint(x));
    atomicMax(unsigned_highest, uint(x));
    atomicAnd(all_bits, ~(1u << (i % 13)));
    atomicOr(any_bits, 1u << (i % 11));
    atomicXor(parity, uint(x));
    exchanged[i][1] = atomicExchange(exchanged[i][0], x);

    uint old = atomicLoad(product, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire), seen;
    while ((seen = atomicCompSwap(product, old, old * (uint(x) | 1u))) != old)
        old = seen;

    tile[local] = x;
    if (local == 0)
        shared_highest = -0x7fffffff;
    memoryBarrier();
    barrier();
    reversed[i] = tile[63 - local];
    atomicMax(shared_highest, x);
    for (uint half_size = 32; half_size > 0; half_size /= 2) {
        groupMemoryBarrier();
        barrier();
        if (local < half_size)
            tile[local] += tile[local + half_size];
    }
    if (local == 0) {
        group_sums[gl_WorkGroupID.x] = tile[0];
        group_highest[gl_WorkGroupID.x] = shared_highest;
    }
}
