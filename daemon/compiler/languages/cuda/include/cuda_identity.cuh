/* To a source, the compiler is NVRTC, which is neither clang nor GCC and runs on no system. */
#pragma once

#define __CUDACC_RTC__ 1
#define __CUDACC_RTC_BUILTIN_VECTOR_TYPES__ 1
#define __noinline__ __attribute__((noinline))
#include "math_builtins.h"

#undef __clang__
#undef __clang_major__
#undef __clang_minor__
#undef __clang_patchlevel__
#undef __clang_version__
#undef __llvm__
#undef __CUDA__
#undef __NVPTX__
#undef __GNUC__
#undef __GNUC_MINOR__
#undef __GNUC_PATCHLEVEL__
#undef __GNUG__
#undef __ELF__
#undef __gnu_linux__
#undef __linux__
#undef __linux
#undef __unix__
#undef __unix
#undef __x86_64__
#undef __x86_64
#undef __amd64__
#undef __amd64
#undef __aarch64__
#undef __MMX__
#undef __SSE__
#undef __SSE2__
#undef __ARM_NEON
#undef __FLOAT128__
#undef __SIZEOF_FLOAT128__
