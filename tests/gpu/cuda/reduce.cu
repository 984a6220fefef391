/* Templates, shared memory, shuffles and atomics. */
template <class T> __device__ T warp_sum(T value)
{
    for (int step = warpSize / 2; step > 0; step /= 2)
        value += __shfl_down_sync(~0U, value, step);
    return value;
}

template <class T, int Threads> __global__ void __launch_bounds__(Threads) sum(const T *in, T *total)
{
    __shared__ T partial[Threads / 32];
    T value = warp_sum(in[blockIdx.x * blockDim.x + threadIdx.x]);
    if (threadIdx.x % warpSize == 0)
        partial[threadIdx.x / warpSize] = value;
    __syncthreads();
    if (threadIdx.x < Threads / 32)
        atomicAdd(total, partial[threadIdx.x]);
}

extern "C" __global__ void reverse(int *data)
{
    extern __shared__ int staged[];
    staged[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}
