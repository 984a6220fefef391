/* Builtins that take the place of libclc's, which read the hidden arguments where Mesa's Clover puts
 * them rather than where an HSA runtime does, and a few that libclc lacks. */

#define BUILTIN __attribute__((overloadable))

/* The hidden arguments of code object versions 5 and 6, from LLVM's AMDGPUUsage. */
struct hidden_arguments {
    uint block_count[3]; /* of the full work-groups */
    ushort group_size[3];
    ushort remainder[3]; /* the size of a last, partial work-group, or 0 */
    ulong reserved[2];
    ulong global_offset[3];
    ushort grid_dims;
    global struct printf_buffer *printf_buffer;
};

struct printf_buffer {
    uint used; /* bytes of the data */
    uint size; /* of the whole buffer, as ROCm's own __printf_alloc() takes it */
    char data[];
};

static constant struct hidden_arguments *hidden(void)
{
    return (constant struct hidden_arguments *)__builtin_amdgcn_implicitarg_ptr();
}

BUILTIN uint get_work_dim(void)
{
    return hidden()->grid_dims;
}

BUILTIN size_t get_global_offset(uint dimension)
{
    return dimension < 3 ? hidden()->global_offset[dimension] : 0;
}

BUILTIN size_t get_enqueued_local_size(uint dimension)
{
    return dimension < 3 ? hidden()->group_size[dimension] : 1;
}

BUILTIN size_t get_num_groups(uint dimension)
{
    if (dimension >= 3)
        return 1;
    return hidden()->block_count[dimension] + (hidden()->remainder[dimension] > 0);
}

BUILTIN size_t get_global_size(uint dimension)
{
    if (dimension >= 3)
        return 1;
    return (size_t)hidden()->block_count[dimension] * hidden()->group_size[dimension] +
           hidden()->remainder[dimension];
}

BUILTIN size_t get_local_size(uint dimension)
{
    if (dimension >= 3)
        return 1;
    bool is_full = (uint)get_group_id(dimension) < hidden()->block_count[dimension];
    return *(is_full ? &hidden()->group_size[dimension] : &hidden()->remainder[dimension]);
}

/* HSA counts a grid in 32 bits. */
static uint index_in_grid(uint dimension)
{
    return (uint)get_group_id(dimension) * (uint)get_enqueued_local_size(dimension) +
           (uint)get_local_id(dimension);
}

BUILTIN size_t get_global_id(uint dimension)
{
    return get_global_offset(dimension) + index_in_grid(dimension);
}

BUILTIN size_t get_global_linear_id(void)
{
    return (index_in_grid(2) * get_global_size(1) + index_in_grid(1)) * get_global_size(0) +
           index_in_grid(0);
}

#define FENCE(order, scope)                                                                        \
    do {                                                                                           \
        if ((scope) == memory_scope_all_svm_devices)                                               \
            __builtin_amdgcn_fence(order, "");                                                     \
        else if ((scope) == memory_scope_device)                                                   \
            __builtin_amdgcn_fence(order, "agent");                                                \
        else                                                                                       \
            __builtin_amdgcn_fence(order, "workgroup");                                            \
    } while (0)

/* libclc's barrier has a fence only before it, which leaves stale lines in the cache after it. */
BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope)
{
    if (flags)
        FENCE(__ATOMIC_RELEASE, scope);
    __builtin_amdgcn_s_barrier();
    if (flags)
        FENCE(__ATOMIC_ACQUIRE, scope);
}

BUILTIN void work_group_barrier(cl_mem_fence_flags flags)
{
    work_group_barrier(flags, memory_scope_work_group);
}

BUILTIN void barrier(cl_mem_fence_flags flags)
{
    work_group_barrier(flags, memory_scope_work_group);
}

/* libclc's wait_group_events has libclc's barrier inlined, and takes only a generic pointer. */
#define WAIT_GROUP_EVENTS(space)                                                                   \
    BUILTIN void wait_group_events(int count, space event_t *events)                               \
    {                                                                                              \
        (void)count, (void)events;                                                                 \
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                                       \
    }
WAIT_GROUP_EVENTS(private)
WAIT_GROUP_EVENTS(generic)

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope)
{
    if (flags && order != memory_order_relaxed)
        FENCE(__ATOMIC_SEQ_CST, scope);
}

/* clang calls these for to_local(), to_private() and to_global(). */
local void *__to_local(void *pointer)
{
    return __builtin_amdgcn_is_shared(pointer) ? (local void *)pointer : (local void *)NULL;
}

private void *__to_private(void *pointer)
{
    return __builtin_amdgcn_is_private(pointer) ? (private void *)pointer : (private void *)NULL;
}

global void *__to_global(void *pointer)
{
    bool is_global = !__builtin_amdgcn_is_shared(pointer) && !__builtin_amdgcn_is_private(pointer);
    return is_global ? (global void *)pointer : (global void *)NULL;
}

BUILTIN cl_mem_fence_flags get_fence(const void *pointer)
{
    return __builtin_amdgcn_is_shared(pointer) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}

BUILTIN cl_mem_fence_flags get_fence(void *pointer)
{
    return get_fence((const void *)pointer);
}

/* Returns room for one call's id and values, or NULL if the buffer is full. */
global char *__printf_alloc(uint bytes)
{
    global struct printf_buffer *buffer = hidden()->printf_buffer;
    uint used = __scoped_atomic_load_n(&buffer->used, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    do {
        if ((ulong)used + bytes + sizeof(*buffer) > buffer->size)
            return NULL;
    } while (!__scoped_atomic_compare_exchange_n(&buffer->used, &used, used + bytes, false,
                                                 __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                                 __MEMORY_SCOPE_DEVICE));
    return buffer->data + used;
}
