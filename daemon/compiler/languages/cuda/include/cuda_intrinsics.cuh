/* The intrinsics for warps and integers that clang's headers leave to NVIDIA's. */
#pragma once

#if __CUDA_ARCH__ >= 700
#define __JITC_MATCH(T, bits, U)                                                                   \
    __JITC_DEVICE unsigned __match_any_sync(unsigned mask, T value)                                \
    { return __match##bits##_any_sync(mask, __builtin_bit_cast(U, value)); }                       \
    __JITC_DEVICE unsigned __match_all_sync(unsigned mask, T value, int *all)                      \
    { return __match##bits##_all_sync(mask, __builtin_bit_cast(U, value), all); }
__JITC_MATCH(int, 32, unsigned)
__JITC_MATCH(unsigned, 32, unsigned)
__JITC_MATCH(float, 32, unsigned)
__JITC_MATCH(long, 64, unsigned long long)
__JITC_MATCH(unsigned long, 64, unsigned long long)
__JITC_MATCH(long long, 64, unsigned long long)
__JITC_MATCH(unsigned long long, 64, unsigned long long)
__JITC_MATCH(double, 64, unsigned long long)

__JITC_DEVICE void __nanosleep(unsigned time) { asm volatile("nanosleep.u32 %0;" ::"r"(time)); }
#endif

#if __CUDA_ARCH__ >= 800
__JITC_DEVICE int __reduce_add_sync(unsigned mask, int value)
{ return __reduce_add_sync(mask, (unsigned)value); }
#endif

__JITC_DEVICE clock_t clock() { return clock64(); }

__JITC_REPLACEABLE bool any(bool vote) { return __any(vote); }
__JITC_REPLACEABLE bool all(bool vote) { return __all(vote); }
__JITC_REPLACEABLE unsigned ballot(bool vote) { return __ballot(vote); }
__JITC_REPLACEABLE int syncthreads_count(bool vote) { return __syncthreads_count(vote); }
__JITC_REPLACEABLE bool syncthreads_and(bool vote) { return __syncthreads_and(vote); }
__JITC_REPLACEABLE bool syncthreads_or(bool vote) { return __syncthreads_or(vote); }

/* clang has a macro, which takes only a literal. */
#undef __prof_trigger
template <int event> __JITC_DEVICE void __jitc_trigger(int wanted)
{
    if (wanted == event)
        asm volatile("pmevent %0;" ::"n"(event));
    else if (event > 0)
        __jitc_trigger<(event > 0 ? event - 1 : 0)>(wanted);
}
__JITC_REPLACEABLE void __prof_trigger(int event) { __jitc_trigger<15>(event); }

__JITC_ANYWHERE unsigned short __nv_bswap16(unsigned short a) { return __builtin_bswap16(a); }
__JITC_ANYWHERE unsigned __nv_bswap32(unsigned a) { return __builtin_bswap32(a); }
__JITC_ANYWHERE unsigned long long __nv_bswap64(unsigned long long a)
{ return __builtin_bswap64(a); }

#define __JITC_DOT(name, instruction, T, A, B)                                                     \
    __JITC_DEVICE T name(T a, T b, T sum)                                                          \
    {                                                                                              \
        asm(instruction " %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));                \
        return sum;                                                                                \
    }                                                                                              \
    __JITC_DEVICE T name(A a, B b, T sum)                                                          \
    { return name(__builtin_bit_cast(T, a), __builtin_bit_cast(T, b), sum); }
#define __JITC_DOTS(name, instruction, A)                                                          \
    __JITC_DOT(name, instruction ".s32.s32", int, A, char4)                                        \
    __JITC_DOT(name, instruction ".u32.u32", unsigned, u##A, uchar4)
#if __CUDA_ARCH__ >= 610
__JITC_DOTS(__dp4a, "dp4a", char4)
__JITC_DOTS(__dp2a_lo, "dp2a.lo", short2)
__JITC_DOTS(__dp2a_hi, "dp2a.hi", short2)
#endif

/* The functions for dynamic programming. A word of type T holds the lanes of a vector V, whose sums
 * wrap as those of U do. */
typedef int __jitc_s32;
typedef unsigned __jitc_u32;
typedef short __jitc_s16x2 __attribute__((ext_vector_type(2)));
typedef unsigned short __jitc_u16x2 __attribute__((ext_vector_type(2)));

#define __JITC_LANES(V, word) __builtin_bit_cast(__jitc_##V, word)
#define __JITC_PICK(way, V, T, a, b)                                                               \
    __builtin_bit_cast(T, __builtin_elementwise_##way(__JITC_LANES(V, a), __JITC_LANES(V, b)))
#define __JITC_EXTREME(way, V, U, T)                                                               \
    __JITC_ANYWHERE T __vi##way##3_##V(T a, T b, T c)                                              \
    { return __JITC_PICK(way, V, T, __JITC_PICK(way, V, T, a, b), c); }                            \
    __JITC_ANYWHERE T __viadd##way##_##V(T a, T b, T c)                                            \
    { return __JITC_PICK(way, V, T, __JITC_LANES(U, a) + __JITC_LANES(U, b), c); }
#define __JITC_NOT_NEGATIVE(way, V, T)                                                             \
    __JITC_ANYWHERE T __vi##way##_##V##_relu(T a, T b)                                             \
    { return __JITC_PICK(max, V, T, __JITC_PICK(way, V, T, a, b), 0); }                            \
    __JITC_ANYWHERE T __vi##way##3_##V##_relu(T a, T b, T c)                                       \
    { return __JITC_PICK(max, V, T, __vi##way##3_##V(a, b, c), 0); }                               \
    __JITC_ANYWHERE T __viadd##way##_##V##_relu(T a, T b, T c)                                     \
    { return __JITC_PICK(max, V, T, __viadd##way##_##V(a, b, c), 0); }
#define __JITC_WHICH_WORD(way, V, T)                                                               \
    __JITC_ANYWHERE T __vib##way##_##V(T a, T b, bool *is_a)                                       \
    {                                                                                              \
        T picked = __JITC_PICK(way, V, T, a, b);                                                   \
        *is_a = picked == a;                                                                       \
        return picked;                                                                             \
    }
#define __JITC_WHICH_HALVES(way, V)                                                                \
    __JITC_ANYWHERE unsigned __vib##way##_##V(unsigned a, unsigned b, bool *high, bool *low)       \
    {                                                                                              \
        unsigned picked = __JITC_PICK(way, V, unsigned, a, b);                                     \
        *high = (picked ^ a) >> 16 == 0;                                                           \
        *low = (picked ^ a) << 16 == 0;                                                            \
        return picked;                                                                             \
    }
#define __JITC_PROGRAMMING(way)                                                                    \
    __JITC_EXTREME(way, s32, u32, int) __JITC_EXTREME(way, u32, u32, unsigned)                     \
    __JITC_EXTREME(way, s16x2, u16x2, unsigned) __JITC_EXTREME(way, u16x2, u16x2, unsigned)        \
    __JITC_NOT_NEGATIVE(way, s32, int) __JITC_NOT_NEGATIVE(way, s16x2, unsigned)                   \
    __JITC_WHICH_WORD(way, s32, int) __JITC_WHICH_WORD(way, u32, unsigned)                         \
    __JITC_WHICH_HALVES(way, s16x2) __JITC_WHICH_HALVES(way, u16x2)
__JITC_PROGRAMMING(max)
__JITC_PROGRAMMING(min)
