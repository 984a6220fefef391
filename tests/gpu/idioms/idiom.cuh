/* An idiom is a kernel that runs as 4 blocks of 128 threads. `in` has 4,096 random words and `out`
 * as many zeros. What it leaves in `out` must not depend on the order in which threads run. */
#pragma once

#define IDIOM(name) extern "C" __global__ void name(const unsigned *in, unsigned *out)

#define ALL 0xffffffffu
#define LANE (threadIdx.x % 32)
#define ID (blockIdx.x * blockDim.x + threadIdx.x)

/* A small whole number, so that sums and products of floats are exact in any order. */
__device__ inline float small(unsigned word)
{
    return (int)(word % 17) - 8;
}
