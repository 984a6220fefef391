/* The prelude of CUDA: what NVRTC gives a source without an #include, made of clang's own headers
 * and none of NVIDIA's or the C++ library's. */
#pragma once
#pragma clang system_header

#include "common.cuh"
#include "cuda_macros.cuh"
#include "cuda_types.cuh"

extern "C" {
__device__ int vprintf(const char *, const char *);
__device__ void __assertfail(const char *, const char *, unsigned, const char *, size_t);
/* A table of virtual functions has these in the place of one that is pure or deleted. */
__attribute__((weak)) __device__ void __cxa_pure_virtual() { __builtin_trap(); }
__attribute__((weak)) __device__ void __cxa_deleted_virtual() { __builtin_trap(); }
}
#define __jitc_assertion_failed(text, file, line, function)                                        \
    __assertfail(text, file, line, function, 1)

/* What clang's headers expect of NVIDIA's and the C library's, for as long as they are read. */
#pragma push_macro("INT_MAX")
#pragma push_macro("INT_MIN")
#pragma push_macro("HUGE_VAL")
#pragma push_macro("HUGE_VALF")
#define CUDA_VERSION 12000
#define cuuint32_t unsigned
#define INT_MAX __INT_MAX__
#define INT_MIN (-__INT_MAX__ - 1)
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define __JITC_IN_PRELUDE

#include <__clang_cuda_libdevice_declares.h>
#include "cuda_atomics.cuh"
#include "cuda_inline.cuh"
#define clock __jitc_unused_clock
#include <__clang_cuda_device_functions.h>
#undef clock

/* NVRTC has no powi(), and sources have their own. */
#define min __jitc_unused_min
#define max __jitc_unused_max
#define powi __jitc_powi
#define powif __jitc_powif
/* NVRTC's fast math approximates these, besides those that clang's does. */
#ifdef __CLANG_GPU_APPROX_TRANSCENDENTALS__
#define __nv_expf __nv_fast_expf
#define __nv_exp10f __nv_fast_exp10f
#define __nv_log10f __nv_fast_log10f
#define __nv_powf __nv_fast_powf
#define __nv_tanf __nv_fast_tanf
#if __CUDA_ARCH__ >= 750
__JITC_DEVICE float __tanhf(float);
#define __nv_tanhf __tanhf
#endif
#endif
#include <__clang_cuda_math.h>
#undef __nv_expf
#undef __nv_exp10f
#undef __nv_log10f
#undef __nv_powf
#undef __nv_tanf
#undef __nv_tanhf
#undef min
#undef max
#include "cuda_math.cuh"

#ifdef __JITC_HOST
#include <__clang_cuda_cmath.h>
#else
/* A source has these names in std only after it includes <cmath>. */
namespace __jitc_std {
using ::fma; using ::frexp; using ::ldexp; using ::remquo; using ::scalbln; using ::scalbn;
}
#define std __jitc_std
#include <__clang_cuda_cmath.h>
#undef std
#endif
#undef powi
#undef powif

#define __JITC_SPACE(Name, name, short_name, number)                                               \
    __JITC_DEVICE unsigned __is##Name(const void *p) { return __nvvm_isspacep_##short_name(p); }   \
    __JITC_DEVICE size_t __cvta_generic_to_##name(const void *p)                                   \
    { return (size_t)(void __attribute__((address_space(number))) *)p; }                           \
    __JITC_DEVICE void *__cvta_##name##_to_generic(size_t p)                                       \
    { return (void *)(void __attribute__((address_space(number))) *)p; }
__JITC_SPACE(Global, global, global, 1)
__JITC_SPACE(Shared, shared, shared, 3)
__JITC_SPACE(Constant, constant, const, 4)
__JITC_SPACE(Local, local, local, 5)

/* clang lets some of these move across a store. cuda_memory.cuh has them all. */
#define __ldcg __jitc_unused_ldcg
#define __ldcs __jitc_unused_ldcs
#define __ldcv __jitc_unused_ldcv
#define __stwt __jitc_unused_stwt
#include <__clang_cuda_intrinsics.h>
#undef __ldcg
#undef __ldcs
#undef __ldcv
#undef __stwt

#undef CUDA_VERSION
#undef cuuint32_t
#undef __JITC_IN_PRELUDE
#pragma pop_macro("INT_MAX")
#pragma pop_macro("INT_MIN")
#pragma pop_macro("HUGE_VAL")
#pragma pop_macro("HUGE_VALF")

#include "cuda_intrinsics.cuh"
#include "cuda_memory.cuh"
#include "cuda_textures.cuh"

#undef __USE_FAST_MATH__
#ifdef __CLANG_GPU_APPROX_TRANSCENDENTALS__
#define __USE_FAST_MATH__ 1
#else
#define __USE_FAST_MATH__ 0
#endif

#ifndef __JITC_HOST
#include "cuda_identity.cuh"
#endif
