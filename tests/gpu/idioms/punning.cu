/* Memory that is written as one type and read as another, and vectors. */
#include "idiom.cuh"

__device__ __noinline__ int write_both(int *number, float *real)
{
    *number = 1;
    *real = 2.5f;
    return *number;
}

IDIOM(two_pointers_to_one_word)
{
    unsigned *word = out + ID;
    out[1024 + ID] = write_both((int *)word, (float *)(word + (in[0] == in[1])));
}

IDIOM(inverse_square_root)
{
    float x = 1 + in[ID] % 1000;
    int bits = *(int *)&x;
    bits = 0x5f3759df - (bits >> 1);
    x = *(float *)&bits;
    out[ID] = __float_as_uint(x * 2);
}

IDIOM(shared_memory_reused)
{
    __shared__ float reals[128];
    int *numbers = (int *)reals;
    for (int i = 0; i < 3; i++) {
        reals[threadIdx.x] = small(in[ID + i]);
        numbers[(threadIdx.x + (in[0] == in[1])) % 128] ^= 0x80000000;
        out[3 * ID + i] = (int)reals[threadIdx.x];
    }
}

IDIOM(halves_of_a_word)
{
    unsigned words[4];
    for (int i = 0; i < 4; i++)
        words[i] = in[4 * ID + i];
    unsigned short *halves = (unsigned short *)words;
    halves[in[ID] % 8] = 7;
    out[ID] = words[0] ^ words[1] ^ words[2] ^ words[3];
}

IDIOM(wide_copies)
{
    __align__(16) float values[4];
    *(uint4 *)values = ((const uint4 *)in)[ID];
    for (int i = 0; i < 4; i++)
        values[i] = small(__float_as_uint(values[i])) * 3;
    ((longlong2 *)out)[ID] = *(longlong2 *)values;
}

union packed {
    struct {
        char tag;
        int value;
    } fields;
    unsigned char bytes[8];
};

__device__ __noinline__ packed reversed(packed p)
{
    packed r;
    for (int i = 0; i < 8; i++)
        r.bytes[i] = p.bytes[7 - i];
    return r;
}

IDIOM(union_by_value)
{
    packed p;
    memcpy(&p, in + 2 * ID, 8);
    p = reversed(p);
    memcpy(out + 2 * ID, &p, 8);
}

IDIOM(bytes_as_bools)
{
    bool flag = ((const bool *)in)[ID];
    out[ID] = flag ? 3 : 7;
}

__device__ float3 operator*(float3 a, float s)
{
    return make_float3(a.x * s, a.y * s, a.z * s);
}

IDIOM(three_floats)
{
    float3 a = make_float3(small(in[ID]), small(in[ID + 1]), small(in[ID + 2])) * 2;
    ((float3 *)out)[ID] = make_float3(a.y * a.z + 1, a.z - a.x, a.x * a.x + a.y);
}

IDIOM(pixels)
{
    uchar4 p = ((const uchar4 *)in)[ID];
    char4 s = ((const char4 *)in)[ID];
    ((uchar4 *)out)[ID] = make_uchar4(min(p.x + p.y, 255), p.y * 3, s.z >> 2, max(s.w, -5));
}

IDIOM(packed_intrinsics)
{
    unsigned a = in[ID], b = in[ID + 512];
    out[4 * ID] = __byte_perm(a, b, 0x5140) ^ __brev(a);
    out[4 * ID + 1] = __funnelshift_l(a, b, b % 40) + __funnelshift_rc(a, b, a % 40);
    out[4 * ID + 2] = __umulhi(a, b) + __clz(a >> b % 32) + __sad(a % 999, b % 999, 1);
    out[4 * ID + 3] = __vadd4(a, b) ^ __vmaxs2(a, b) ^ __vabsdiffu4(a, b);
}
