/* The macros by which a source learns NVRTC's version and options. They end both preludes, because
 * clang's headers give some of them other values for their own use. */
#pragma once

#undef __CUDACC__
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ __CUDA_API_VER_MAJOR__
#define __CUDACC_VER_MINOR__ __CUDA_API_VER_MINOR__
#define __CUDACC_VER_BUILD__ 0
#ifndef __CUDA_API_VER_MAJOR__
#define __CUDA_API_VER_MAJOR__ (CUDART_VERSION / 1000)
#define __CUDA_API_VER_MINOR__ (CUDART_VERSION % 1000 / 10)
#endif

#undef __CUDA_FTZ
#undef __CUDA_PREC_DIV
#undef __CUDA_PREC_SQRT
#define __CUDA_FTZ __JITC_FTZ
#define __CUDA_PREC_DIV __JITC_PREC_DIV
#define __CUDA_PREC_SQRT __JITC_PREC_SQRT

#undef __USE_FAST_MATH__
#ifdef __CLANG_GPU_APPROX_TRANSCENDENTALS__
#define __USE_FAST_MATH__ 1
#else
#define __USE_FAST_MATH__ 0
#endif

#ifdef __CLANG_RDC__
#define __CUDACC_RDC__ 1
#endif
