/* NVIDIA's libraries of device code. */
#include <cooperative_groups.h>
#include <cub/block/block_reduce.cuh>

extern "C" __global__ void total(int *out)
{
    using reduction = cub::BlockReduce<int, 64>;
    __shared__ reduction::TempStorage storage;
    int rank = cooperative_groups::this_thread_block().thread_rank();
    int sum = reduction(storage).Sum(rank);
    if (rank == 0)
        *out = sum;
}
