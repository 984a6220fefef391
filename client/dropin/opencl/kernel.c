/* Kernels of the programs that the layer follows. A kernel of a shadow has to name the
 * application's program as its own, and keep that alive. */
#include "client/dropin/opencl/program.h"

struct kernel {
    cl_kernel handle;
    unsigned references;
    struct program *program;
    const struct kernel_snapshot *snapshot; /* NULL unless the program was served */
    UT_hash_handle hh;
};

static struct kernel *kernels;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

/* Takes over @handle. Returns it, or NULL with the reason in *ret_status. */
static cl_kernel follow(cl_kernel handle, struct program *program,
                        const struct kernel_snapshot *snapshot, cl_int *ret_status)
{
    if (!handle || !program)
        return handle;

    struct kernel *kernel = malloc(sizeof(*kernel));
    if (kernel) {
        *kernel = (struct kernel){ handle, .references = 1, program, snapshot };
        pthread_mutex_lock(&table_lock);
        HASH_ADD_PTR(kernels, handle, kernel);
        pthread_mutex_unlock(&table_lock);
    }
    if (!kernel || !HASH_WAS_ADDED(kernel)) {
        free(kernel);
        next_layer->clReleaseKernel(handle);
        if (ret_status)
            *ret_status = CL_OUT_OF_HOST_MEMORY;
        return NULL;
    }
    program->users++;
    program->kernel_count++;
    return handle;
}

/* Adds @change to the references of @handle, and returns a copy of its state: zeros if the layer
 * does not follow it. */
static struct kernel count_references(cl_kernel handle, int change)
{
    struct kernel *kernel;
    struct kernel state = { 0 };
    pthread_mutex_lock(&table_lock);
    HASH_FIND_PTR(kernels, &handle, kernel);
    if (kernel) {
        kernel->references += (unsigned)change;
        state = *kernel;
        if (kernel->references == 0) {
            HASH_DEL(kernels, kernel);
            free(kernel);
        }
    }
    pthread_mutex_unlock(&table_lock);
    return state;
}

static struct kernel find(cl_kernel handle)
{
    return count_references(handle, 0);
}

/* The shadow of an object is not built, and would answer as such. */
static bool is_served_object(const struct program *program)
{
    return program->served && !program->served->snapshot.is_executable;
}

cl_kernel layer_create_kernel(cl_program handle, const char *name, cl_int *ret_status)
{
    LOCKED_PROGRAM program = program_lock(handle);
    if (program && is_served_object(program) && name) {
        if (ret_status)
            *ret_status = program->served->snapshot.kernels_status ?: CL_INVALID_KERNEL_NAME;
        return NULL;
    }

    cl_kernel kernel =
        next_layer->clCreateKernel(program_with_code(program, handle), name, ret_status);
    bool is_served = kernel && program && program->served;
    return follow(kernel, program,
                  is_served ? snapshot_kernel(&program->served->snapshot, name) : NULL, ret_status);
}

/* A driver may list the kernels of a binary in another order than those of its source. */
static cl_int create_in_stored_order(struct program *program, cl_kernel *ret_kernels)
{
    const struct snapshot *snapshot = &program->served->snapshot;
    cl_program code = program_with_code(program, program->handle);
    cl_int status = CL_SUCCESS;
    for (size_t i = 0; i < snapshot->kernel_count; i++) {
        const struct kernel_snapshot *stored = &snapshot->kernels[i];
        ret_kernels[i] = follow(next_layer->clCreateKernel(code, stored->name, &status), program,
                                stored, &status);
        if (!ret_kernels[i]) {
            while (i > 0)
                layer_release_kernel(ret_kernels[--i]);
            break;
        }
    }
    return status;
}

cl_int layer_create_kernels(cl_program handle, cl_uint capacity, cl_kernel *ret_kernels,
                            cl_uint *ret_count)
{
    LOCKED_PROGRAM program = program_lock(handle);
    cl_uint count =
        program && program->served ? (cl_uint)program->served->snapshot.kernel_count : 0;
    cl_int status;
    if (program && is_served_object(program)) {
        status = program->served->snapshot.kernels_status;
    } else if (program && ret_kernels && count > 0 && count <= capacity) {
        status = create_in_stored_order(program, ret_kernels);
    } else {
        status = next_layer->clCreateKernelsInProgram(program_with_code(program, handle), capacity,
                                                      ret_kernels, &count);
        for (size_t i = 0; status == CL_SUCCESS && ret_kernels && i < count; i++)
            follow(ret_kernels[i], program, NULL, &status);
    }
    if (status == CL_SUCCESS && ret_count)
        *ret_count = count;
    return status;
}

cl_kernel layer_clone_kernel(cl_kernel handle, cl_int *ret_status)
{
    struct kernel original = find(handle);
    return follow(next_layer->clCloneKernel(handle, ret_status), original.program,
                  original.snapshot, ret_status);
}

cl_int layer_retain_kernel(cl_kernel handle)
{
    cl_int status = next_layer->clRetainKernel(handle);
    if (status == CL_SUCCESS)
        count_references(handle, 1);
    return status;
}

cl_int layer_release_kernel(cl_kernel handle)
{
    /* The layer forgets the kernel first, because once the driver has freed it, another thread may
     * get the same handle. */
    struct kernel kernel = count_references(handle, -1);
    cl_int status = next_layer->clReleaseKernel(handle);
    if (kernel.program && kernel.references == 0) {
        kernel.program->kernel_count--;
        program_drop(kernel.program);
    }
    return status;
}

static const struct answer *stored_answer(struct kernel kernel, uint32_t query, uint32_t index)
{
    return kernel.snapshot ? answers_find(&kernel.snapshot->answers, query, index) : NULL;
}

cl_int layer_get_kernel_info(cl_kernel handle, cl_kernel_info query, size_t capacity, void *value,
                             size_t *ret_size)
{
    struct reply reply = { capacity, value, ret_size };
    struct kernel kernel = find(handle);
    if (kernel.program && query == CL_KERNEL_PROGRAM)
        return reply_with(reply,
                          span_of((const void *)&kernel.program->handle, sizeof(cl_program)));

    const struct answer *answer = stored_answer(kernel, query, 0);
    return answer && query == CL_KERNEL_ATTRIBUTES
               ? answer_reply(answer, reply)
               : next_layer->clGetKernelInfo(handle, query, capacity, value, ret_size);
}

cl_int layer_get_arg_info(cl_kernel handle, cl_uint index, cl_kernel_arg_info query,
                          size_t capacity, void *value, size_t *ret_size)
{
    const struct answer *answer = stored_answer(find(handle), query, index);
    return answer && query != CL_KERNEL_ATTRIBUTES
               ? answer_reply(answer, (struct reply){ capacity, value, ret_size })
               : next_layer->clGetKernelArgInfo(handle, index, query, capacity, value, ret_size);
}
