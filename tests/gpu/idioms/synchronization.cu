/* Locks, flags, volatile memory and atomics. */
#include "idiom.cuh"

IDIOM(spin_lock)
{
    while (atomicCAS(out, 0, 1) != 0)
        ;
    __threadfence();
    ((volatile unsigned *)out)[1] += in[ID];
    __threadfence();
    atomicExch(out, 0);
}

IDIOM(try_lock_loop)
{
    __shared__ int lock;
    __shared__ volatile unsigned total;
    if (threadIdx.x == 0)
        lock = 0, total = 0;
    __syncthreads();
    for (bool done = false; !done;) {
        if (atomicExch(&lock, 1) == 0) {
            __threadfence_block();
            total = total + in[ID];
            __threadfence_block();
            atomicExch(&lock, 0);
            done = true;
        }
    }
    __syncthreads();
    out[blockIdx.x] = total;
}

IDIOM(ticket_lock)
{
    if (LANE != 0)
        return;
    volatile unsigned *shared = out;
    unsigned ticket = atomicAdd(out, 1);
    while (shared[1] != ticket)
        __nanosleep(20);
    __threadfence();
    shared[2] += in[ID];
    __threadfence();
    atomicAdd(out + 1, 1);
}

IDIOM(chain_of_blocks)
{
    volatile unsigned *ready = out, *sums = out + 8;
    if (threadIdx.x != 0)
        return;
    if (blockIdx.x > 0)
        while (!ready[blockIdx.x - 1])
            ;
    __threadfence();
    sums[blockIdx.x] = in[blockIdx.x] + (blockIdx.x > 0 ? sums[blockIdx.x - 1] : 0);
    __threadfence();
    ready[blockIdx.x] = 1;
}

IDIOM(polling_with_an_atomic)
{
    if (threadIdx.x == 0) {
        atomicAdd(out, 1);
        while (atomicAdd(out, 0) < gridDim.x)
            ;
    }
    __syncthreads();
    out[1 + ID] = atomicOr(out, 0);
}

static __device__ unsigned retired;

IDIOM(last_block_finishes)
{
    __shared__ bool is_last;
    if (threadIdx.x == 0) {
        out[1 + blockIdx.x] = in[blockIdx.x];
        __threadfence();
        is_last = atomicInc(&retired, gridDim.x - 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last && threadIdx.x < gridDim.x)
        atomicAdd(out, ((volatile unsigned *)out)[1 + threadIdx.x]);
}

__device__ void reduce_last_warp(volatile unsigned *sums, unsigned t)
{
    for (int step = 32; step > 0; step /= 2) {
        unsigned sum = sums[t] + sums[t + step];
        __syncwarp();
        sums[t] = sum;
        __syncwarp();
    }
}

IDIOM(volatile_reduction)
{
    __shared__ unsigned sums[128];
    sums[threadIdx.x] = in[ID];
    __syncthreads();
    if (threadIdx.x < 64)
        sums[threadIdx.x] += sums[threadIdx.x + 64];
    __syncthreads();
    if (threadIdx.x < 32)
        reduce_last_warp(sums, threadIdx.x);
    if (threadIdx.x == 0)
        out[blockIdx.x] = sums[0];
}

IDIOM(exchange_with_syncwarp)
{
    __shared__ unsigned slots[128];
    unsigned value = in[ID];
    for (int round = 1; round < 4; round++) {
        slots[threadIdx.x] = value;
        __syncwarp();
        value += slots[threadIdx.x ^ round];
        __syncwarp();
    }
    out[ID] = value;
}

IDIOM(named_barrier)
{
    __shared__ unsigned slots[128];
    slots[threadIdx.x] = in[ID];
    asm volatile("bar.sync 1, 128;");
    out[ID] = slots[127 - threadIdx.x];
}

IDIOM(counting_barriers)
{
    out[ID] = __syncthreads_count(in[ID] & 1) + 1000 * __syncthreads_or(in[ID] % 200 == 0);
}

IDIOM(float_maximum_by_cas)
{
    float value = in[ID] % 100000;
    unsigned old = *out, assumed;
    do {
        assumed = old;
        old = atomicCAS(out, assumed, __float_as_uint(fmaxf(value, __uint_as_float(assumed))));
    } while (old != assumed);
}

IDIOM(shared_histogram)
{
    __shared__ unsigned bins[128];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (int i = ID; i < 4096; i += gridDim.x * blockDim.x)
        atomicAdd_block(&bins[in[i] >> 25], 1);
    __syncthreads();
    atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

IDIOM(unsigned_extremes_in_each_scope)
{
    unsigned long long *wide = (unsigned long long *)out + 64;
    unsigned long long word = (unsigned long long)in[ID] << 32 | ID;
    atomicMax(out, in[ID]);
    atomicMax_system(out + 1, in[ID]);
    atomicMax_block(out + 2 + blockIdx.x, in[ID]);
    atomicMin_system(out + 8, in[ID]);
    atomicMin_block(out + 9 + blockIdx.x, in[ID]);
    atomicMin_system((int *)out + 16, (int)in[ID]);
    atomicMax_system(wide, word);
    atomicMax_block(wide + 1 + blockIdx.x, word);
    atomicMin_system(wide + 8, word);
    atomicAdd_system((double *)wide + 9, (double)small(in[ID]));
}
