/* The prelude of CUDA, for a source with host code: it also gets the C and C++ libraries and the
 * runtime's API, as from nvcc. No code is made for the host, so its functions need no bodies. */
#pragma clang system_header

#define __JITC_HOST

/* These keep the C++ library's constexpr functions from standing in for the device's. */
#include <__clang_cuda_math_forward_declares.h>

#define __CUDACC__ 1
#include <assert.h>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cuda.cuh"

/* The code generator calls these by name, and would not look for one that is inline. */
#define inline __attribute__((weak))
#include <__clang_cuda_complex_builtins.h>
#undef inline

#include <cuda.h>
#include <new>

namespace std {
using ::free;
using ::malloc;
}

__JITC_DEVICE void __assert_fail(const char *text, const char *file, unsigned line,
                                 const char *function)
{
    __jitc_assertion_failed(text, file, line, function);
}

#define __JITC_ON_HOST(name) extern "C" { double name(double); float name##f(float); }
__JITC_ON_HOST(cospi) __JITC_ON_HOST(erfcinv) __JITC_ON_HOST(erfcx) __JITC_ON_HOST(erfinv)
__JITC_ON_HOST(normcdf) __JITC_ON_HOST(normcdfinv) __JITC_ON_HOST(rcbrt) __JITC_ON_HOST(rsqrt)
__JITC_ON_HOST(sinpi)
extern "C" void sincospi(double, double *, double *);
extern "C" void sincospif(float, float *, float *);

/* clang parses a launch as a call of this. */
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0,
                                                void *stream = 0);
