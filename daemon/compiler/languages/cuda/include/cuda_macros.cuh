/* CUDA's keywords, and the macros by which a source learns the compiler's version and options. */
#pragma once

#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __cluster_dims__(...) __attribute__((cluster_dims(__VA_ARGS__)))
#define __maxnreg__(count) __attribute__((annotate("jitc-maxnreg", count)))
#define __grid_constant__ __attribute__((grid_constant))
#define __builtin_align__(bytes) __align__(bytes)
#define __no_return__ __attribute__((noreturn))
#define __nv_pure__ __attribute__((pure))
#define __inline_hint__

#define __CUDACC__ 1
#define __CUDACC_VER_BUILD__ 0
#define __CUDA_API_VER_MAJOR__ __CUDACC_VER_MAJOR__
#define __CUDA_API_VER_MINOR__ __CUDACC_VER_MINOR__
#define __CUDA_ARCH_HAS_FEATURE__(feature) __CUDA_ARCH_FEAT_##feature
#ifdef __CUDA_ARCH_SPECIFIC__
#define __CUDA_HAS_ARCH_SPECIFIC(chip) (__CUDA_ARCH_SPECIFIC__ == chip##0)
#define __CUDA_HAS_ARCH_FAMILY_SPECIFIC(chip)                                                      \
    (__CUDA_ARCH_SPECIFIC__ >= chip##0 && __CUDA_ARCH_SPECIFIC__ / 100 == chip / 10)
#else
#define __CUDA_HAS_ARCH_SPECIFIC(chip) 0
#define __CUDA_HAS_ARCH_FAMILY_SPECIFIC(chip) 0
#endif
#ifdef __CLANG_RDC__
#define __CUDACC_RDC__ 1
#endif

/* The guards of NVIDIA's headers that the prelude stands in for, and what the others take from
 * them. */
#define __COMMON_FUNCTIONS_H__
#define __DEVICE_ATOMIC_FUNCTIONS_H__
#define __DEVICE_DOUBLE_FUNCTIONS_H__
#define __DEVICE_FUNCTIONS_H__
#define __DEVICE_LAUNCH_PARAMETERS_H__
#define __DEVICE_TYPES_H__
#define __HOST_DEFINES_H__
#define __MATH_FUNCTIONS_H__
#define __SM_20_ATOMIC_FUNCTIONS_H__
#define __SM_20_INTRINSICS_H__
#define __SM_32_ATOMIC_FUNCTIONS_H__
#define __SM_60_ATOMIC_FUNCTIONS_H__
#define __SM_61_INTRINSICS_H__
#define __SURFACE_INDIRECT_FUNCTIONS_H__
#define __TEXTURE_INDIRECT_FUNCTIONS_H__
#define __VECTOR_FUNCTIONS_H__
#define __VECTOR_TYPES_H__
#define CUDARTAPI
#define CUDARTAPI_CDECL
#define __cudart_builtin__
#define __device_builtin__
#define __device_builtin_surface_type__
#define __device_builtin_texture_type__
#define __specialization_static
#define __NV_SILENCE_DEPRECATION_BEGIN
#define __NV_SILENCE_DEPRECATION_END
#define __NV_SILENCE_HOST_DEPRECATION_BEGIN
#define __NV_SILENCE_HOST_DEPRECATION_END

/* From 12.3 on, NVRTC has the bodies of these headers' functions in a library. */
#define __FORCE_INCLUDE_CUDA_BF16_HPP_FROM_BF16_H__
#define __FORCE_INCLUDE_CUDA_FP16_HPP_FROM_FP16_H__
