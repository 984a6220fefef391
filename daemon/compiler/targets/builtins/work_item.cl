/* Work-item functions and fences that follow from the few that each target defines. */
#include "daemon/compiler/targets/builtins/macros.h"

BUILTIN size_t get_enqueued_local_size(uint dimension)
{
    return get_local_size(dimension);
}

static size_t position(uint dimension)
{
    return get_global_id(dimension) - get_global_offset(dimension);
}

BUILTIN size_t get_global_linear_id(void)
{
    return (position(2) * get_global_size(1) + position(1)) * get_global_size(0) + position(0);
}

BUILTIN void read_mem_fence(cl_mem_fence_flags flags)
{
    mem_fence(flags);
}

BUILTIN void write_mem_fence(cl_mem_fence_flags flags)
{
    mem_fence(flags);
}

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order,
                                    memory_scope scope)
{
    if (order != memory_order_relaxed)
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

BUILTIN void work_group_barrier(cl_mem_fence_flags flags)
{
    barrier(flags);
}

BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope)
{
    if (scope != memory_scope_work_group)
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
    barrier(flags);
}

/* The standard asks only for flags that are valid for the pointer, and these are for any. */
BUILTIN cl_mem_fence_flags get_fence(const void *pointer)
{
    return CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE;
}

BUILTIN cl_mem_fence_flags get_fence(void *pointer)
{
    return get_fence((const void *)pointer);
}
