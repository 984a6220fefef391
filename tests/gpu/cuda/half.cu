/* NVIDIA's headers for small floats and tensor cores. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

extern "C" __global__ void square(float *data)
{
    __half2 pair = __float2half2_rn(data[threadIdx.x]);
    __nv_bfloat16 half = __float2bfloat16(0.5f);
    data[threadIdx.x] = __high2float(pair * pair + pair) + __bfloat162float(half);
}

extern "C" __global__ void multiply(float *corners)
{
    using namespace nvcuda::wmma;
    __shared__ __align__(32) __half a[16 * 16], b[16 * 16];
    __shared__ __align__(32) float c[16 * 16];
    for (int i = threadIdx.x; i < 16 * 16; i += warpSize) {
        a[i] = __int2half_rn(i / 16 + 1);
        b[i] = __int2half_rn(i % 16 + 1);
    }
    __syncthreads();

    fragment<matrix_a, 16, 16, 16, __half, row_major> left;
    fragment<matrix_b, 16, 16, 16, __half, row_major> right;
    fragment<accumulator, 16, 16, 16, float> product;
    load_matrix_sync(left, a, 16);
    load_matrix_sync(right, b, 16);
    fill_fragment(product, 0.0f);
    mma_sync(product, left, right, product);
    store_matrix_sync(c, product, 16, mem_row_major);
    __syncthreads();
    corners[0] = c[0], corners[1] = c[15], corners[2] = c[255];
}
