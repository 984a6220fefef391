/* What C leaves undefined, and variables that only the host writes. */
#include "idiom.cuh"

__device__ int fill(unsigned *p)
{
    p[ID] = ID + 1;
}

IDIOM(missing_return)
{
    fill(out);
}

struct handle {
    int number;
    __device__ ~handle() {}
};

__device__ handle open(unsigned *p)
{
    p[ID] = 5;
}

IDIOM(missing_return_of_an_object)
{
    open(out);
}

struct counter {
    unsigned count;
    __device__ counter &operator+=(unsigned more) { count += more; }
};

IDIOM(missing_return_of_a_reference)
{
    ((counter *)out)[ID] += in[ID];
}

IDIOM(signed_hash)
{
    int hash = 17;
    for (int i = 0; i < 8; i++)
        hash = hash * 31 + (int)in[ID + i];
    out[ID] = hash < 0 ? -hash % 1000 : hash % 1000;
}

IDIOM(signed_random_numbers)
{
    int state = in[ID];
    for (int i = 0; i < 4; i++) {
        state = state * 1103515245 + 12345;
        out[4 * ID + i] = state >> 16;
    }
}

IDIOM(magnitude_of_the_least)
{
    int least = in[ID] << 31;
    out[ID] = 1 + (abs(least) < 0);
}

IDIOM(rotation_by_any_count)
{
    unsigned count = in[ID + 512] % 4 * 8;
    out[ID] = in[ID] << count | in[ID] >> (32 - count);
}

IDIOM(floats_that_do_not_fit)
{
    float x = small(in[ID]) * 1e9f;
    out[2 * ID] = (int)x;
    out[2 * ID + 1] = (unsigned)x;
}

IDIOM(negative_unsigned_stride)
{
    size_t stride = 1 + (in[0] == in[1]);
    unsigned *p = out + 2 * ID + 1;
    p[-1] = 1;
    p[-stride] = in[ID];
    p[0] = p[-1];
}

__device__ __noinline__ unsigned value_or(const unsigned &value, bool exists, unsigned otherwise)
{
    return exists ? value : otherwise;
}

IDIOM(reference_past_the_end)
{
    size_t i = in[ID] % 2 ? ID : (size_t)1 << 40;
    out[ID] = value_or(in[i], i < 4096, 9);
}

static __constant__ unsigned host_table[8];
static __device__ unsigned host_scale = 1;

IDIOM(filled_by_the_host)
{
    out[ID] = host_table[1] + host_table[ID % 8] * host_scale + 1;
}

IDIOM(version_macros)
{
#if __CUDACC_VER_MAJOR__ >= 9 && CUDART_VERSION >= 9000
    out[0] = 1;
#endif
    out[1] = 1 + __CUDA_FTZ + 2 * __CUDA_PREC_DIV + 4 * __CUDA_PREC_SQRT + 8 * __USE_FAST_MATH__;
}

IDIOM(early_exit_before_a_loop)
{
    if (in[0] == in[1])
        for (;;)
            ;
    unsigned steps = 0;
    for (unsigned n = in[ID] % 1000 + 1; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    out[ID] = steps;
}
