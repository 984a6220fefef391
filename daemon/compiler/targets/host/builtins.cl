/* The host target's side of the work-item functions, barriers, printf and traps. */
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

#include "daemon/compiler/targets/builtins/macros.h"
#include "proto/abi/host_abi.h"

/* Each call becomes a parameter of the function that makes it; see context_pass_down(). */
struct host_context *__jitc_context(void);

#define PER_DIMENSION(name, field, beyond)                                      \
    BUILTIN size_t name(uint dimension)                                         \
    {                                                                           \
        return dimension < 3 ? __jitc_context()->field[dimension] : beyond;     \
    }

PER_DIMENSION(get_global_offset, global_offset, 0)
PER_DIMENSION(get_group_id, group_id, 0)
PER_DIMENSION(get_local_id, local_id, 0)
PER_DIMENSION(get_local_size, local_size, 1)
PER_DIMENSION(get_num_groups, group_count, 1)

BUILTIN uint get_work_dim(void)
{
    return __jitc_context()->dimensions;
}

BUILTIN void mem_fence(cl_mem_fence_flags flags)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/* A work-group runs on one thread, so its barrier needs no fence. */
BUILTIN void barrier(cl_mem_fence_flags flags)
{
    struct host_context *context = __jitc_context();
    context->barrier(context);
}

ulong __jitc_subgroup_ballot(uint site, uint predicate)
{
    struct host_context *context = __jitc_context();
    const struct host_exchange *lanes = context->exchange(context, site, predicate);

    uint ballot = 0;
    for (uint lane = 0; lane < HOST_SUBGROUP_SIZE; lane++)
        ballot |= (lanes->values[lane] != 0) << lane;
    return ballot & lanes->active;
}

uint __jitc_subgroup_shuffle(uint site, uint value, uint lane)
{
    struct host_context *context = __jitc_context();
    const struct host_exchange *lanes = context->exchange(context, site, value);
    return lane < HOST_SUBGROUP_SIZE && (lanes->active >> lane & 1) ? lanes->values[lane] : 0;
}

/* The count of used bytes only ever covers whole records, so a full buffer is still readable. */
global void *__printf_alloc(uint size)
{
    struct host_context *context = __jitc_context();
    uint *used = context->printf_buffer;
    uint capacity = context->printf_buffer[1];

    uint start = __atomic_load_n(used, __ATOMIC_RELAXED);
    do {
        if (size > capacity - start) {
            __atomic_fetch_add(context->printf_dropped, 1, __ATOMIC_RELAXED);
            return 0;
        }
    } while (!__atomic_compare_exchange_n(used, &start, start + size, true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
    return (global void *)((uintptr_t)(context->printf_buffer + 2) + start);
}

/* clang calls these for to_global(), to_local() and to_private(). */
#define TO_SPACE(space, wanted)                                                         \
    space void *__to_##space(void *pointer)                                             \
    {                                                                                   \
        struct host_context *context = __jitc_context();                                \
        bool is_there = context->space_of(context, pointer) == wanted;                  \
        return is_there ? __builtin_astype(pointer, space void *) : 0;                  \
    }
TO_SPACE(global, HOST_GLOBAL)
TO_SPACE(local, HOST_LOCAL)
TO_SPACE(private, HOST_PRIVATE)

void __jitc_trap(void)
{
    struct host_context *context = __jitc_context();
    context->trap(context, 0, 0);
}

/* CUDA's name and signature, so that one <assert.h> serves both targets. */
void __assertfail(const char *assertion, const char *file, uint line, const char *function,
                  size_t character_size)
{
    struct host_context *context = __jitc_context();
    struct host_site site = { function, file, line };
    context->trap(context, assertion, &site);
}
