/* Work-item functions and fences that follow from the few that each target defines. */
#include "daemon/compiler/targets/builtins/macros.h"

BUILTIN size_t get_enqueued_local_size(uint dimension)
{
    return get_local_size(dimension);
}

BUILTIN size_t get_local_linear_id(void)
{
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +
           get_local_id(0);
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
