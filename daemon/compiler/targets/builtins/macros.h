/* Macros for the builtins that libclc or ROCm's libraries lack or get wrong. The files of this
 * folder are compiled as OpenCL C 3.0, and one library serves every version of the language. */
#pragma once

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define BUILTIN __attribute__((overloadable))

#define EACH_VECTOR(F, ...)                                                                        \
    F(2, __VA_ARGS__) F(3, __VA_ARGS__) F(4, __VA_ARGS__) F(8, __VA_ARGS__) F(16, __VA_ARGS__)
#define EACH_WIDTH(F, ...) F(, __VA_ARGS__) EACH_VECTOR(F, __VA_ARGS__)

/* For NVPTX, a private and a generic pointer have the same mangled name, so one definition serves.
 */
#ifdef __AMDGCN__
#define IF_GENERIC_DIFFERS(...) __VA_ARGS__
#else
#define IF_GENERIC_DIFFERS(...)
#endif
#define EACH_WRITABLE_SPACE(F, ...)                                                                \
    F(private, __VA_ARGS__)                                                                        \
    F(global, __VA_ARGS__) F(local, __VA_ARGS__) IF_GENERIC_DIFFERS(F(generic, __VA_ARGS__))

/* Yields a vector of @type whose lane i is @expression. */
#define LANEWISE(type, n, expression)                                                              \
    ({                                                                                             \
        type##n lanes;                                                                             \
        _Pragma("unroll") for (int i = 0; i < n; i++) lanes[i] = expression;                       \
        lanes;                                                                                     \
    })

/* Defines the vector forms of a function of one or two arguments by its scalar form. */
#define UNARY_LANES(n, name, type)                                                                 \
    BUILTIN type##n name(type##n x)                                                                \
    {                                                                                              \
        return LANEWISE(type, n, name(x[i]));                                                      \
    }
#define BINARY_LANES(n, name, type)                                                                \
    BUILTIN type##n name(type##n x, type##n y)                                                     \
    {                                                                                              \
        return LANEWISE(type, n, name(x[i], y[i]));                                                \
    }

/* A function of the same name as a library's replaces it. One that is named __jitc_NAME wraps it
 * instead: a program's calls of NAME go to the wrapper, which can call the library's NAME.
 *
 * This wrapper is for a function that loses the sign of a zero. */
#define KEEP_ZERO(n, name, type)                                                                   \
    BUILTIN type##n __jitc_##name(type##n x)                                                       \
    {                                                                                              \
        return x == 0 ? x : name(x);                                                               \
    }

/* Defines a function of halves by that of floats, whose extra bits leave it within an ulp. */
#define WIDE(n, x) convert_float##n(x)
#define NARROW(n, x) convert_half##n(x)
#define IN_FLOAT(n, name)                                                                          \
    BUILTIN half##n name(half##n x)                                                                \
    {                                                                                              \
        return NARROW(n, name(WIDE(n, x)));                                                        \
    }
