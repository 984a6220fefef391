/* NVIDIA's small floats. */
#include <cuda_fp16.h>

#include <cuda_bf16.h>

#include "idiom.cuh"

IDIOM(half_pairs)
{
    __half2 a = __floats2half2_rn(small(in[ID]), small(in[ID + 1]));
    ((__half2 *)out)[ID] = __hfma2(a, __lowhigh2highlow(a), __hmax2(a, __float2half2_rn(0.5f)));
}

IDIOM(eight_halves_at_once)
{
    __align__(16) __half values[8];
    for (int i = 0; i < 8; i++)
        values[i] = __float2half(small(in[ID + i]));
    __half2 *pairs = (__half2 *)values;
    for (int i = 0; i < 4; i++)
        pairs[i] = pairs[i] + pairs[i];
    ((float4 *)out)[ID] = *(float4 *)values;
}

IDIOM(half_rounding)
{
    float x = __uint_as_float(0x30000000 + in[ID] % 0x18000000);
    out[2 * ID] = __half_as_ushort(__float2half_rz(x)) << 16 | __half_as_ushort(__float2half_ru(x));
    out[2 * ID + 1] = __half_as_ushort(__float2half(x)) << 16 | __bfloat16_as_ushort(__float2bfloat16(x));
}

IDIOM(half_from_the_leader)
{
    __half value;
    if (LANE == 0) {
        value = __int2half_rn(in[ID] % 100);
        atomicAdd(out, 1);
    }
    out[1 + ID] = __half2int_rn(__shfl_sync(ALL, value, 0));
}

IDIOM(half_atomics)
{
    atomicAdd((__half *)out + ID % 7, __float2half(1));
    atomicAdd((__half2 *)out + 8, __floats2half2_rn(1, -2));
}

IDIOM(bfloat_dot_product)
{
    float sum = 0;
    for (int i = 0; i < 4; i++) {
        __nv_bfloat162 pair = __floats2bfloat162_rn(small(in[ID + i]), small(in[ID + 9 + i]));
        unsigned bits = *(unsigned *)&pair;
        sum += __uint_as_float(bits << 16) * __high2float(pair);
    }
    out[ID] = (int)sum;
}
