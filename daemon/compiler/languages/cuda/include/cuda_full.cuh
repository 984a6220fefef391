/* What nvcc gives a source, from NVIDIA's own headers. */
#pragma clang system_header

#include "cuda_atomics.cuh"

#include <__clang_cuda_runtime_wrapper.h>
#include <assert.h>
#include <new>

/* clang would ignore these attributes with no more than a warning. */
#undef __block_size__
#undef __local_maxnreg__
#undef __maxnreg__

#include "cuda_macros.cuh"
#include "cuda_virtual.cuh"
