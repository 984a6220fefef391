/* HIP's intrinsics for integers, conversions and clocks. */
#pragma once

typedef unsigned long long __jitc_u64;

__JITC_DEVICE unsigned __popc(unsigned a) { return __builtin_popcount(a); }
__JITC_DEVICE unsigned __popcll(__jitc_u64 a) { return __builtin_popcountll(a); }
__JITC_DEVICE int __clz(int a) { return __builtin_clzg((unsigned)a, 32); }
__JITC_DEVICE int __clzll(long long a) { return __builtin_clzg((__jitc_u64)a, 64); }
__JITC_DEVICE int __ffs(int a) { return __builtin_ffs(a); }
__JITC_DEVICE int __ffsll(long long a) { return __builtin_ffsll(a); }
__JITC_DEVICE unsigned __lastbit_u32_u64(__jitc_u64 a) { return __builtin_ctzg(a, -1); }
__JITC_DEVICE unsigned __brev(unsigned a) { return __builtin_bitreverse32(a); }
__JITC_DEVICE __jitc_u64 __brevll(__jitc_u64 a) { return __builtin_bitreverse64(a); }

__JITC_DEVICE int __mulhi(int a, int b) { return (long)a * b >> 32; }
__JITC_DEVICE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long)a * b >> 32; }
__JITC_DEVICE long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
__JITC_DEVICE __jitc_u64 __umul64hi(__jitc_u64 a, __jitc_u64 b)
{ return (unsigned __int128)a * b >> 64; }
__JITC_DEVICE int __mul24(int a, int b)
{ return (long)((int)((unsigned)a << 8) >> 8) * ((int)((unsigned)b << 8) >> 8); }
__JITC_DEVICE int __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
__JITC_DEVICE int __hadd(int a, int b) { return ((long)a + b) >> 1; }
__JITC_DEVICE int __rhadd(int a, int b) { return ((long)a + b + 1) >> 1; }
__JITC_DEVICE unsigned __uhadd(unsigned a, unsigned b) { return ((long)a + b) >> 1; }
__JITC_DEVICE unsigned __urhadd(unsigned a, unsigned b) { return ((long)a + b + 1) >> 1; }
__JITC_DEVICE unsigned __sad(int a, int b, unsigned sum) { return __builtin_labs((long)a - b) + sum; }
__JITC_DEVICE unsigned __usad(unsigned a, unsigned b, unsigned sum)
{ return (a > b ? a - b : b - a) + sum; }

#define __JITC_FUNNEL(name, count)                                                                 \
    __JITC_DEVICE unsigned __funnelshift_l##name(unsigned low, unsigned high, unsigned shift)      \
    { return ((__jitc_u64)high << 32 | low) << (count) >> 32; }                                    \
    __JITC_DEVICE unsigned __funnelshift_r##name(unsigned low, unsigned high, unsigned shift)      \
    { return ((__jitc_u64)high << 32 | low) >> (count); }
__JITC_FUNNEL(, shift & 31)
__JITC_FUNNEL(c, shift < 32 ? shift : 32)

__JITC_DEVICE unsigned __byte_perm(unsigned low, unsigned high, unsigned picks)
{
    unsigned bytes = (picks & 7) | (picks & 0x70) << 4 | (picks & 0x700) << 8 | (picks & 0x7000) << 12;
    return __builtin_amdgcn_perm(high, low, bytes);
}

#define __JITC_BIT_FIELDS(T, bits)                                                                 \
    __JITC_DEVICE T __bitextract_u##bits(T word, unsigned offset, unsigned width)                  \
    { return word >> offset % bits & (((T)1 << width % bits) - 1); }                               \
    __JITC_DEVICE T __bitinsert_u##bits(T word, T field, unsigned offset, unsigned width)          \
    {                                                                                              \
        T mask = (((T)1 << width % bits) - 1) << offset % bits;                                    \
        return (word & ~mask) | (field << offset % bits & mask);                                   \
    }                                                                                              \
    /* The place of the nth bit that is set, counting from @base up or, if n < 0, down. */         \
    __JITC_DEVICE int __fns##bits(T mask, unsigned base, int n)                                    \
    {                                                                                              \
        if (n == 0)                                                                                \
            return mask >> base & 1 ? base : -1;                                                   \
        for (int step = n > 0 ? 1 : -1; base < bits; base += step)                                 \
            if ((mask >> base & 1) && (n -= step) == 0)                                            \
                return base;                                                                       \
        return -1;                                                                                 \
    }
__JITC_BIT_FIELDS(unsigned, 32)
__JITC_BIT_FIELDS(__jitc_u64, 64)
__JITC_DEVICE int __fns(unsigned mask, unsigned base, int n) { return __fns32(mask, base, n); }

#define __JITC_CAST(name, R, T) __JITC_DEVICE R name(T a) { return __builtin_bit_cast(R, a); }
__JITC_CAST(__float_as_int, int, float)
__JITC_CAST(__float_as_uint, unsigned, float)
__JITC_CAST(__int_as_float, float, int)
__JITC_CAST(__uint_as_float, float, unsigned)
__JITC_CAST(__double_as_longlong, long long, double)
__JITC_CAST(__longlong_as_double, double, long long)
__JITC_DEVICE int __double2hiint(double a) { return __double_as_longlong(a) >> 32; }
__JITC_DEVICE int __double2loint(double a) { return __double_as_longlong(a); }
__JITC_DEVICE double __hiloint2double(int high, int low)
{ return __longlong_as_double((__jitc_u64)high << 32 | (unsigned)low); }

#define __JITC_TO_INTEGER(T, name, R)                                                              \
    __JITC_DEVICE R __##T##2##name##_rd(T a) { return __builtin_elementwise_floor(a); }            \
    __JITC_DEVICE R __##T##2##name##_rn(T a) { return __builtin_elementwise_rint(a); }             \
    __JITC_DEVICE R __##T##2##name##_ru(T a) { return __builtin_elementwise_ceil(a); }             \
    __JITC_DEVICE R __##T##2##name##_rz(T a) { return a; }
#define __JITC_TO_INTEGERS(T)                                                                      \
    __JITC_TO_INTEGER(T, int, int) __JITC_TO_INTEGER(T, uint, unsigned)                            \
    __JITC_TO_INTEGER(T, ll, long long) __JITC_TO_INTEGER(T, ull, __jitc_u64)
__JITC_TO_INTEGERS(float)
__JITC_TO_INTEGERS(double)

/* Rounds to the nearest, and then steps to its neighbour if that went the wrong @way: -1 is down, 1
 * is up, and 0 is toward zero. An integer type's largest value is rounded to one that it lacks. */
template <class R, class Bits, class T> __JITC_DEVICE R __jitc_round(T a, int way)
{
    R nearest = a;
    int went = (T)nearest > a ? 1 : (T)nearest < a ? -1 : 0, outward = a < 0 ? -1 : 1;
    if (__is_integral(T) && nearest >= (R)(~0ULL >> (64 - 8 * sizeof(T) + __is_signed(T))))
        went = 1;
    if (went != (way ? -way : outward))
        return nearest;
    return __builtin_bit_cast(R, (Bits)(__builtin_bit_cast(Bits, nearest) - went * outward));
}
#define __JITC_TO_REAL(name, T, R, Bits)                                                           \
    __JITC_DEVICE R __##name##2##R##_rn(T a) { return a; }                                         \
    __JITC_DEVICE R __##name##2##R##_rd(T a) { return __jitc_round<R, Bits>(a, -1); }              \
    __JITC_DEVICE R __##name##2##R##_ru(T a) { return __jitc_round<R, Bits>(a, 1); }               \
    __JITC_DEVICE R __##name##2##R##_rz(T a) { return __jitc_round<R, Bits>(a, 0); }
__JITC_TO_REAL(double, double, float, unsigned)
__JITC_TO_REAL(int, int, float, unsigned)
__JITC_TO_REAL(uint, unsigned, float, unsigned)
__JITC_TO_REAL(ll, long long, float, unsigned)
__JITC_TO_REAL(ull, __jitc_u64, float, unsigned)
__JITC_TO_REAL(ll, long long, double, __jitc_u64)
__JITC_TO_REAL(ull, __jitc_u64, double, __jitc_u64)
__JITC_DEVICE double __int2double_rn(int a) { return a; }
__JITC_DEVICE double __uint2double_rn(unsigned a) { return a; }

__JITC_DEVICE long long __clock64() { return __builtin_readcyclecounter(); }
__JITC_DEVICE long long __clock() { return __clock64(); }
__JITC_DEVICE long long clock64() { return __clock64(); }
__JITC_DEVICE long long clock() { return __clock64(); }
__JITC_DEVICE long long wall_clock64() { return __builtin_readsteadycounter(); }
