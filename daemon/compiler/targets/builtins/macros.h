/* Macros for the builtins that libclc's portable library lacks or gets wrong. They are compiled as
 * OpenCL C 3.0 for nvptx64, where a private and a generic pointer have the same mangled name, so
 * one library serves every language version. */
#pragma once

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define BUILTIN __attribute__((overloadable))

#define EACH_VECTOR(F, ...)                                                                        \
    F(2, __VA_ARGS__) F(3, __VA_ARGS__) F(4, __VA_ARGS__) F(8, __VA_ARGS__) F(16, __VA_ARGS__)
#define EACH_WIDTH(F, ...) F(, __VA_ARGS__) EACH_VECTOR(F, __VA_ARGS__)
#define EACH_WRITABLE_SPACE(F, ...)                                                                \
    F(private, __VA_ARGS__) F(global, __VA_ARGS__) F(local, __VA_ARGS__)

/* A vector of @type whose lane i is @expression. */
#define LANEWISE(type, n, expression)                                                              \
    ({                                                                                             \
        type##n lanes;                                                                             \
        _Pragma("unroll") for (int i = 0; i < n; i++) lanes[i] = expression;                       \
        lanes;                                                                                     \
    })
