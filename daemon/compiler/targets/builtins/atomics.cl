/* The 64-bit atomics of OpenCL C 1.2, and the C11-style ones of 2.0. libclc's portable library has
 * none of the first and few of the second. For AMD, ROCm's libraries and libclc lack some
 * overloads, and libclc's compare-exchange takes -0 for 0 and no NaN for itself. */
#include "daemon/compiler/targets/builtins/macros.h"

#define ATOM_FETCH(space, type, op)                                     \
    BUILTIN type atom_##op(volatile space type *p, type value)          \
    {                                                                   \
        return __atomic_fetch_##op(p, value, __ATOMIC_RELAXED);         \
    }

#define ATOM(space, type)                                                                       \
    ATOM_FETCH(space, type, add)                                                                \
    ATOM_FETCH(space, type, sub)                                                                \
    ATOM_FETCH(space, type, and)                                                                \
    ATOM_FETCH(space, type, or)                                                                 \
    ATOM_FETCH(space, type, xor)                                                                \
    ATOM_FETCH(space, type, min)                                                                \
    ATOM_FETCH(space, type, max)                                                                \
    BUILTIN type atom_inc(volatile space type *p) { return atom_add(p, (type)1); }              \
    BUILTIN type atom_dec(volatile space type *p) { return atom_sub(p, (type)1); }              \
    BUILTIN type atom_xchg(volatile space type *p, type value)                                  \
    {                                                                                           \
        return __atomic_exchange_n(p, value, __ATOMIC_RELAXED);                                 \
    }                                                                                           \
    BUILTIN type atom_cmpxchg(volatile space type *p, type expected, type value)                \
    {                                                                                           \
        __atomic_compare_exchange_n(p, &expected, value, false, __ATOMIC_RELAXED,               \
                                    __ATOMIC_RELAXED);                                          \
        return expected;                                                                        \
    }

#ifndef __AMDGCN__
ATOM(global, long) ATOM(global, ulong) ATOM(local, long) ATOM(local, ulong)
#endif

/* The NVPTX back end drops the ordering of a read-modify-write, so each operation is relaxed and
 * stands between fences of its own. */
#ifdef __AMDGCN__
#define RELAXED memory_order_relaxed, scope
#else
#define RELAXED memory_order_relaxed, memory_scope_device
#endif
#define FENCE() atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE, order, scope)
#define FENCED(expression)                 \
    ({                                     \
        FENCE();                           \
        __auto_type result = (expression); \
        FENCE();                           \
        result;                            \
    })
#define LIST(...) __VA_ARGS__

/* Defines a function's three forms: with an order and a scope, with an order, and with neither. */
#define FORMS(type, name, parameters, arguments, body)                                          \
    BUILTIN type name##_explicit(LIST parameters, memory_order order, memory_scope scope)       \
    {                                                                                           \
        body;                                                                                   \
    }                                                                                           \
    BUILTIN type name##_explicit(LIST parameters, memory_order order)                           \
    {                                                                                           \
        return name##_explicit(LIST arguments, order, memory_scope_device);                     \
    }                                                                                           \
    BUILTIN type name(LIST parameters)                                                          \
    {                                                                                           \
        return name##_explicit(LIST arguments, memory_order_seq_cst);                           \
    }

#define COMPARE_EXCHANGE(strength, space, expected_space, type)                                 \
    BUILTIN bool atomic_compare_exchange_##strength##_explicit(                                 \
        volatile space atomic_##type *p, expected_space type *expected, type value,             \
        memory_order order, memory_order failure, memory_scope scope)                           \
    {                                                                                           \
        return FENCED(__opencl_atomic_compare_exchange_strong(p, expected, value,               \
                                                              memory_order_relaxed, RELAXED));  \
    }                                                                                           \
    BUILTIN bool atomic_compare_exchange_##strength##_explicit(                                 \
        volatile space atomic_##type *p, expected_space type *expected, type value,             \
        memory_order order, memory_order failure)                                               \
    {                                                                                           \
        return atomic_compare_exchange_##strength##_explicit(p, expected, value, order,         \
                                                             failure, memory_scope_device);     \
    }                                                                                           \
    BUILTIN bool atomic_compare_exchange_##strength(volatile space atomic_##type *p,            \
                                                    expected_space type *expected, type value)  \
    {                                                                                           \
        return atomic_compare_exchange_##strength##_explicit(                                   \
            p, expected, value, memory_order_seq_cst, memory_order_seq_cst);                    \
    }

#define COMPARE_EXCHANGES(strength, space, type)     \
    COMPARE_EXCHANGE(strength, space, private, type) \
    COMPARE_EXCHANGE(strength, space, global, type)  \
    COMPARE_EXCHANGE(strength, space, local, type)   \
    IF_GENERIC_DIFFERS(COMPARE_EXCHANGE(strength, space, generic, type))

#define ANY_TYPE(space, type)                                                                   \
    BUILTIN void atomic_init(volatile space atomic_##type *p, type value)                       \
    {                                                                                           \
        __opencl_atomic_init(p, value);                                                         \
    }                                                                                           \
    FORMS(void, atomic_store, (volatile space atomic_##type * p, type value), (p, value),       \
          FENCE(); __opencl_atomic_store(p, value, RELAXED); FENCE())                           \
    FORMS(type, atomic_load, (volatile space atomic_##type * p), (p),                           \
          return FENCED(__opencl_atomic_load(p, RELAXED)))                                      \
    FORMS(type, atomic_exchange, (volatile space atomic_##type * p, type value), (p, value),    \
          return FENCED(__opencl_atomic_exchange(p, value, RELAXED)))                           \
    COMPARE_EXCHANGES(strong, space, type)                                                      \
    COMPARE_EXCHANGES(weak, space, type)

#define FETCH_WITH(space, type, op, operand)                                                    \
    FORMS(type, atomic_fetch_##op, (volatile space atomic_##type * p, operand value),           \
          (p, value), return FENCED(__opencl_atomic_fetch_##op(p, value, RELAXED)))
#define FETCH(space, type, op) FETCH_WITH(space, type, op, type)

#define INTEGER_TYPE(space, type) \
    ANY_TYPE(space, type)         \
    FETCH(space, type, add)       \
    FETCH(space, type, sub)       \
    FETCH(space, type, and)       \
    FETCH(space, type, or)        \
    FETCH(space, type, xor)       \
    FETCH(space, type, min)       \
    FETCH(space, type, max)

#define FLAG(space, ...)                                                       \
    FORMS(bool, atomic_flag_test_and_set, (volatile space atomic_flag * p), (p), \
          return atomic_exchange_explicit(p, 1, order, scope))                 \
    FORMS(void, atomic_flag_clear, (volatile space atomic_flag * p), (p),      \
          atomic_store_explicit(p, 0, order, scope))

/* No overload takes a private atomic, but for NVPTX that spelling stands for the generic one. */
#ifdef __AMDGCN__
#define EACH_ATOMIC_SPACE(F, ...) F(generic, __VA_ARGS__) F(global, __VA_ARGS__) F(local, __VA_ARGS__)
#else
#define EACH_ATOMIC_SPACE EACH_WRITABLE_SPACE
#endif

EACH_ATOMIC_SPACE(INTEGER_TYPE, int)
EACH_ATOMIC_SPACE(INTEGER_TYPE, uint)
EACH_ATOMIC_SPACE(INTEGER_TYPE, long)
EACH_ATOMIC_SPACE(INTEGER_TYPE, ulong)
EACH_ATOMIC_SPACE(FETCH_WITH, uintptr_t, add, ptrdiff_t)
EACH_ATOMIC_SPACE(FETCH_WITH, uintptr_t, sub, ptrdiff_t)
EACH_ATOMIC_SPACE(ANY_TYPE, float)
EACH_ATOMIC_SPACE(ANY_TYPE, double)
EACH_ATOMIC_SPACE(FLAG)
