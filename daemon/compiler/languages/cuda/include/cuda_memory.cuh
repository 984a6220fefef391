/* Atomics, grid constants, and accesses with a rule for the cache. */
#pragma once

/* clang has __iAtomicAdd(), __iAtomicAdd_block() and so on. */
#define __JITC_SCOPED_ATOMICS(scope)                                                               \
    __JITC_INTEGER_ATOMIC(Max, scope, ill) __JITC_INTEGER_ATOMIC(Min, scope, ill)                  \
    __JITC_INTEGER_ATOMIC(And, scope, ll) __JITC_INTEGER_ATOMIC(Or, scope, ll)                     \
    __JITC_INTEGER_ATOMIC(Xor, scope, ll)                                                          \
    __JITC_ATOMIC(Add, scope, i, int) __JITC_ATOMIC(Add, scope, u, unsigned)                       \
    __JITC_ATOMIC(Add, scope, ull, unsigned long long)                                             \
    __JITC_ATOMIC(Add, scope, f, float) __JITC_ATOMIC(Add, scope, d, double)                       \
    __JITC_ATOMIC(Exch, scope, i, int) __JITC_ATOMIC(Exch, scope, u, unsigned)                     \
    __JITC_ATOMIC(Exch, scope, ull, unsigned long long) __JITC_ATOMIC(Exch, scope, f, float)       \
    __JITC_ATOMIC(Inc, scope, u, unsigned) __JITC_ATOMIC(Dec, scope, u, unsigned)                  \
    __JITC_CAS(scope, i, int) __JITC_CAS(scope, u, unsigned)                                       \
    __JITC_CAS(scope, us, unsigned short) __JITC_CAS(scope, ull, unsigned long long)               \
    __JITC_REPLACEABLE int atomicSub##scope(int *p, int v) { return atomicAdd##scope(p, 0U - v); } \
    __JITC_REPLACEABLE unsigned atomicSub##scope(unsigned *p, unsigned v)                          \
    { return atomicAdd##scope(p, 0U - v); }
#define __JITC_INTEGER_ATOMIC(name, scope, wide)                                                   \
    __JITC_ATOMIC(name, scope, i, int) __JITC_ATOMIC(name, scope, u, unsigned)                     \
    __JITC_ATOMIC(name, scope, wide, long long) __JITC_ATOMIC(name, scope, ull, unsigned long long)
#define __JITC_ATOMIC(name, scope, prefix, T)                                                      \
    __JITC_REPLACEABLE T atomic##name##scope(T *p, T v)                                            \
    { return __##prefix##Atomic##name##scope(p, v); }
#define __JITC_CAS(scope, prefix, T)                                                               \
    __JITC_REPLACEABLE T atomicCAS##scope(T *p, T expected, T v)                                   \
    { return __##prefix##AtomicCAS##scope(p, expected, v); }
__JITC_SCOPED_ATOMICS()
__JITC_SCOPED_ATOMICS(_block)
__JITC_SCOPED_ATOMICS(_system)

__JITC_DEVICE unsigned __isGridConstant(const void *p)
{
    unsigned is;
    asm("{ .reg .pred p; isspacep.param p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(is) : "l"(p));
    return is;
}
__JITC_DEVICE size_t __cvta_generic_to_grid_constant(const void *p)
{
    size_t offset;
    asm("cvta.to.param.u64 %0, %1;" : "=l"(offset) : "l"(p));
    return offset;
}
__JITC_DEVICE void *__cvta_grid_constant_to_generic(size_t offset)
{
    void *p;
    asm("cvta.param.u64 %0, %1;" : "=l"(p) : "l"(offset));
    return p;
}

/* A value of 1 to 16 bytes, as PTX's registers hold it. */
template <class T> struct __jitc_registers {
    _Static_assert(sizeof(T) == __alignof__(T) && sizeof(T) <= 16, "not a scalar or vector type");
    union { unsigned short h; unsigned r[4]; };
    __device__ __forceinline__ void set(const T &value) { __builtin_memcpy(r, &value, sizeof(T)); }
    __device__ __forceinline__ T get() const
    {
        T value;
        __builtin_memcpy(&value, r, sizeof(T));
        return value;
    }
};
template <class T> struct __jitc_same { typedef T type; };

/* These move the __jitc_registers `data`. An instruction's type goes between @before and @after. */
#define __JITC_BY_SIZE(MOVE, way, ...)                                                             \
    if (sizeof(T) == 1) MOVE(".b8", "%0", (way "h"(data.h)), __VA_ARGS__);                         \
    else if (sizeof(T) == 2) MOVE(".b16", "%0", (way "h"(data.h)), __VA_ARGS__);                   \
    else if (sizeof(T) == 4) MOVE(".b32", "%0", (way "r"(data.r[0])), __VA_ARGS__);                \
    else if (sizeof(T) == 8)                                                                       \
        MOVE(".v2.b32", "%0, %1", (way "r"(data.r[0]), way "r"(data.r[1])), __VA_ARGS__);          \
    else                                                                                           \
        MOVE(".v4.b32", "%0, %1, %2, %3", (way "r"(data.r[0]), way "r"(data.r[1]),                 \
                                           way "r"(data.r[2]), way "r"(data.r[3])), __VA_ARGS__)
#define __JITC_READ(type, slots, registers, before, after, address, clobber, ...)                  \
    asm volatile(before type after " {" slots "}, " address ";"                                    \
                 : __JITC_UNWRAP registers : __VA_ARGS__ : clobber)
#define __JITC_WRITE(type, slots, registers, before, after, address, ...)                          \
    asm volatile(before type after " " address ", {" slots "};"                                    \
                 : : __JITC_UNWRAP registers, __VA_ARGS__ : "memory")

#define __JITC_LOAD(rule, clobber)                                                                 \
    template <class T> __JITC_DEVICE T __ld##rule(const T *p)                                      \
    {                                                                                              \
        __jitc_registers<T> data;                                                                  \
        __JITC_BY_SIZE(__JITC_READ, "=", "ld.global." #rule, "", "[%[p]]", clobber, [p] "l"(p));   \
        return data.get();                                                                         \
    }
#define __JITC_STORE(rule)                                                                         \
    template <class T> __JITC_DEVICE void __st##rule(T *p, typename __jitc_same<T>::type value)    \
    {                                                                                              \
        __jitc_registers<T> data;                                                                  \
        data.set(value);                                                                           \
        __JITC_BY_SIZE(__JITC_WRITE, "", "st.global." #rule, "", "[%[p]]", [p] "l"(p));            \
    }
__JITC_LOAD(ca, ) __JITC_LOAD(cg, ) __JITC_LOAD(cs, ) __JITC_LOAD(lu, "memory")
__JITC_LOAD(cv, "memory")
__JITC_STORE(wb) __JITC_STORE(cg) __JITC_STORE(cs) __JITC_STORE(wt)

#if __CUDA_ARCH__ >= 800
#define __JITC_COPY_LATER(bytes)                                                                   \
    extern "C" __device__ __forceinline__ void                                                     \
    __nv_memcpy_async_shared_global_##bytes##_impl(void *to, const void *from, unsigned size)      \
    { __nv_memcpy_async_shared_global_##bytes(to, from, size); }
__JITC_COPY_LATER(4) __JITC_COPY_LATER(8) __JITC_COPY_LATER(16)
/* The property is a hint for the cache. */
extern "C" __device__ __forceinline__ void *__nv_associate_access_property_impl(const void *p,
                                                                                unsigned long long)
{ return (void *)p; }
#endif

#if __CUDA_ARCH__ >= 900
template <class T, bool = sizeof(T) == 16 && __alignof__(T) >= 16 && __is_trivially_copyable(T)>
struct __jitc_if_128_bits {};
template <class T> struct __jitc_if_128_bits<T, true> { typedef T type; };

#define __JITC_ATOMIC_128(instruction, operands, expected)                                         \
    unsigned long long words[6];                                                                   \
    __builtin_memcpy(words + 2, expected, 16);                                                     \
    __builtin_memcpy(words + 4, value, 16);                                                        \
    asm volatile("{ .reg .b128 d, e, v; mov.b128 e, {%3, %4}; mov.b128 v, {%5, %6}; atom"          \
                 instruction ".b128 d, [%2], " operands "; mov.b128 {%0, %1}, d; }"                \
                 : "=l"(words[0]), "=l"(words[1])                                                  \
                 : "l"(p), "l"(words[2]), "l"(words[3]), "l"(words[4]), "l"(words[5]) : "memory"); \
    __builtin_memcpy(old, words, 16)
#define __JITC_ATOMICS_128(name, scope)                                                            \
    __JITC_DEVICE void __u128AtomicCAS##name(void *p, void *expected, void *value, void *old)      \
    { __JITC_ATOMIC_128(scope ".cas", "e, v", expected); }                                         \
    __JITC_DEVICE void __u128AtomicExch##name(void *p, void *value, void *old)                     \
    { __JITC_ATOMIC_128(scope ".exch", "v", value); }                                              \
    template <class T>                                                                             \
    __JITC_DEVICE typename __jitc_if_128_bits<T>::type atomicCAS##name(T *p, T expected, T v)      \
    {                                                                                              \
        void *value = __builtin_addressof(v);                                                      \
        __u128AtomicCAS##name(p, __builtin_addressof(expected), value, value);                     \
        return v;                                                                                  \
    }                                                                                              \
    template <class T>                                                                             \
    __JITC_DEVICE typename __jitc_if_128_bits<T>::type atomicExch##name(T *p, T v)                 \
    {                                                                                              \
        __u128AtomicExch##name(p, __builtin_addressof(v), __builtin_addressof(v));                 \
        return v;                                                                                  \
    }
__JITC_ATOMICS_128(, "") __JITC_ATOMICS_128(_block, ".cta") __JITC_ATOMICS_128(_system, ".sys")
#endif

__device__ void *__nv_aligned_device_malloc(size_t size, size_t alignment)
    __asm__("__cuda_syscall_aligned_malloc");

/* The atomics that take an order and a scope. The system's scope includes every other. */
enum {
    __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELEASE,
    __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_SEQ_CST
};
enum {
    __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER,
    __NV_THREAD_SCOPE_DEVICE, __NV_THREAD_SCOPE_SYSTEM
};
#define __JITC_ORDERED(R, name, builtin, parameters, ...)                                          \
    template <class T>                                                                             \
    __JITC_DEVICE R __nv_atomic_##name(T *p, __JITC_UNWRAP parameters, int = 0)                    \
    { return (R)__atomic_##builtin(p, __VA_ARGS__); }
#define __JITC_VALUE typename __jitc_same<T>::type
#define __JITC_ORDERED_CHANGE(name)                                                                \
    __JITC_ORDERED(T, fetch_##name, fetch_##name, (__JITC_VALUE v, int order), v, order)           \
    __JITC_ORDERED(void, name, fetch_##name, (__JITC_VALUE v, int order), v, order)
__JITC_ORDERED_CHANGE(add) __JITC_ORDERED_CHANGE(sub) __JITC_ORDERED_CHANGE(min)
__JITC_ORDERED_CHANGE(max) __JITC_ORDERED_CHANGE(and) __JITC_ORDERED_CHANGE(or)
__JITC_ORDERED_CHANGE(xor)
__JITC_ORDERED(T, load_n, load_n, (int order), order)
__JITC_ORDERED(void, load, load, (__remove_cv(T) *old, int order), old, order)
__JITC_ORDERED(void, store_n, store_n, (__JITC_VALUE v, int order), v, order)
__JITC_ORDERED(void, store, store, (__remove_cv(T) *v, int order), v, order)
__JITC_ORDERED(T, exchange_n, exchange_n, (__JITC_VALUE v, int order), v, order)
__JITC_ORDERED(void, exchange, exchange, (T *v, T *old, int order), v, old, order)
__JITC_ORDERED(bool, compare_exchange_n, compare_exchange_n,
               (T *expected, __JITC_VALUE v, bool, int order, int otherwise),
               expected, v, false, order, otherwise)
__JITC_ORDERED(bool, compare_exchange, compare_exchange,
               (T *expected, T *v, bool, int order, int otherwise),
               expected, v, false, order, otherwise)
__JITC_DEVICE void __nv_atomic_thread_fence(int order, int = 0) { __atomic_thread_fence(order); }
