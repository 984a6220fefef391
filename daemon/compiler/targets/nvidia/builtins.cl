/* NVIDIA's side of the work-item functions and barriers, and the native_ functions for which
 * libclc uses intrinsics that the NVPTX back end cannot emit. */
#include "daemon/compiler/targets/builtins/macros.h"
#include "daemon/compiler/targets/nvidia/launch_range.h"

/* Calls of these two are replaced once the builtins are linked. The first gives the hidden
 * arguments, or null; the second says whether NVIDIA's OpenCL driver makes the launch. */
const struct launch_range *__jitc_context(void);
int __jitc_opencl_driver(void);

#define PICK(dimension, x, y, z, beyond) \
    (dimension == 0 ? (x) : dimension == 1 ? (y) : dimension == 2 ? (z) : (beyond))
#define SPECIAL(name, dimension, beyond)                                                   \
    (uint)PICK(dimension, __nvvm_read_ptx_sreg_##name##_x(), __nvvm_read_ptx_sreg_##name##_y(), \
               __nvvm_read_ptx_sreg_##name##_z(), beyond)

/* The OpenCL driver may cut a range into several grids. It describes the whole in %envreg0..9: the
 * grid's first group, the global id of its first work-item, the group counts and the dimensions. */
#define ENVREG(n)                                               \
    ({                                                          \
        extern uint envreg##n(void) __asm__("llvm.nvvm.read.ptx.sreg.envreg" #n); \
        envreg##n();                                            \
    })
#define FIRST_GROUP(dimension) PICK(dimension, ENVREG(0), ENVREG(1), ENVREG(2), 0)
#define FIRST_ID(dimension) PICK(dimension, ENVREG(3), ENVREG(4), ENVREG(5), 0)
#define GROUP_COUNT(dimension) PICK(dimension, ENVREG(6), ENVREG(7), ENVREG(8), 1)

BUILTIN size_t get_local_id(uint dimension)
{
    return SPECIAL(tid, dimension, 0);
}

BUILTIN size_t get_local_size(uint dimension)
{
    return SPECIAL(ntid, dimension, 1);
}

BUILTIN size_t get_group_id(uint dimension)
{
    return SPECIAL(ctaid, dimension, 0) + (__jitc_opencl_driver() ? FIRST_GROUP(dimension) : 0);
}

BUILTIN size_t get_num_groups(uint dimension)
{
    return __jitc_opencl_driver() ? GROUP_COUNT(dimension) : SPECIAL(nctaid, dimension, 1);
}

BUILTIN size_t get_global_offset(uint dimension)
{
    if (__jitc_opencl_driver())
        return FIRST_ID(dimension) - FIRST_GROUP(dimension) * SPECIAL(ntid, dimension, 1);

    const struct launch_range *range = __jitc_context();
    return range && dimension < 3 ? range->global_offset[dimension] : 0;
}

BUILTIN uint get_work_dim(void)
{
    if (__jitc_opencl_driver())
        return ENVREG(9);

    const struct launch_range *range = __jitc_context();
    if (range)
        return range->dimensions;
    return get_global_size(2) > 1 ? 3 : get_global_size(1) > 1 ? 2 : 1;
}

BUILTIN void barrier(cl_mem_fence_flags flags)
{
    __syncthreads();
}

/* The standard only orders accesses within a work-group, but programs pair a global fence with
 * atomics to talk between groups, and that works on other drivers. */
BUILTIN void mem_fence(cl_mem_fence_flags flags)
{
    if (flags & CLK_GLOBAL_MEM_FENCE)
        __nvvm_membar_gl();
    else
        __nvvm_membar_cta();
}

/* clang calls these for to_global(), to_local() and to_private(). PTX's local memory is OpenCL's
 * private one. This file has no generic address space, so the casts are spelled for LLVM. */
typedef __attribute__((address_space(0))) void *any_pointer;
#define TO_SPACE(name, ptx_space, number)                                                     \
    __attribute__((address_space(number))) void *__to_##name(any_pointer pointer)             \
    {                                                                                         \
        typedef __attribute__((address_space(number))) void *result;                          \
        extern bool is_##name(any_pointer) __asm__("llvm.nvvm.isspacep." #ptx_space);         \
        return is_##name(pointer) ? __builtin_astype(pointer, result) : 0;                    \
    }
TO_SPACE(global, global, 1)
TO_SPACE(local, shared, 3)
TO_SPACE(private, local, 0)

BUILTIN float native_log2(float x)
{
    return __nvvm_lg2_approx_f(x);
}

BUILTIN float native_log(float x)
{
    return native_log2(x) * M_LN2_F;
}

BUILTIN float native_log10(float x)
{
    return native_log2(x) * (M_LN2_F / M_LN10_F);
}

BUILTIN float native_exp(float x)
{
    return native_exp2(x * M_LOG2E_F);
}

BUILTIN float native_powr(float x, float y)
{
    return native_exp2(y * native_log2(x));
}

#define UNARY(n, name) \
    BUILTIN float##n name(float##n x) { return LANEWISE(float, n, name(x[i])); }
#define NATIVE(n, ...)                                                  \
    UNARY(n, native_log2) UNARY(n, native_log) UNARY(n, native_log10)   \
    UNARY(n, native_exp)                                                \
    BUILTIN float##n native_powr(float##n x, float##n y)                \
    {                                                                   \
        return native_exp2(y * native_log2(x));                         \
    }
EACH_VECTOR(NATIVE)
