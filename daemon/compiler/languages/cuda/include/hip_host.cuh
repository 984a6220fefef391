/* For a source with host code, or one that uses hiprtc's halves, textures, complex numbers or
 * cooperative groups: ROCm's own headers, which are what hiprtc has built in. */
#pragma clang system_header

#include <__clang_hip_runtime_wrapper.h>
#include <hip/hip_runtime.h>

/* Debian's <hip/hip_fp16.h> calls these, which clang no longer declares. */
#if HIP_VERSION_MAJOR == 5 && HIP_VERSION_MINOR < 6
static __device__ inline _Float16 __llvm_amdgcn_rcp_f16(_Float16 a) { return (_Float16)1 / a; }
static __device__ inline __2f16 __llvm_amdgcn_rcp_2f16(__2f16 a) { return (_Float16)1 / a; }
#endif
#include <hip/hip_fp16.h>

#include <hip/hip_bfloat16.h>
#include <hip/hip_complex.h>
#include <hip/hip_cooperative_groups.h>
#if __has_include(<hip/hip_math_constants.h>)
#include <hip/hip_math_constants.h>
#endif
