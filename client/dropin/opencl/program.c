#include "client/dropin/opencl/program.h"

#include "client/dropin/opencl/helper.h"
#include "client/dropin/opencl/shadow.h"

static struct program *programs;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

void build_free(struct build *build)
{
    if (!build)
        return;
    if (build->shadow)
        next_layer->clReleaseProgram(shadow_take(build));
    build_free(build->older);
    cached_free(&build->cached);
    free(build);
}

struct program *program_add(cl_program handle)
{
    CLEANUP(freep) struct program *program = malloc(sizeof(*program));
    if (!program)
        return NULL;
    *program = (struct program){ .handle = handle,
                                 .users = 2,
                                 .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP };

    pthread_mutex_lock(&table_lock);
    HASH_ADD_PTR(programs, handle, program);
    pthread_mutex_unlock(&table_lock);
    if (!HASH_WAS_ADDED(program))
        return NULL;

    next_layer->clRetainProgram(handle);
    pthread_mutex_lock(&program->lock);
    return MOVE(program);
}

static struct program *program_use(cl_program handle)
{
    struct program *program;
    pthread_mutex_lock(&table_lock);
    HASH_FIND_PTR(programs, &handle, program);
    if (program)
        program->users++;
    pthread_mutex_unlock(&table_lock);
    return program;
}

void program_drop(struct program *program)
{
    pthread_mutex_lock(&table_lock);
    bool is_last = --program->users == 0;
    if (is_last)
        HASH_DEL(programs, program);
    pthread_mutex_unlock(&table_lock);
    if (!is_last)
        return;

    helper_start_job(program->job);
    build_free(program->served);
    build_free(program->retired);
    build_free(program->object);
    next_layer->clReleaseProgram(program->handle);
    buffer_free(&program->source);
    free(program);
}

struct program *program_lock(cl_program handle)
{
    struct program *program = program_use(handle);
    if (program)
        pthread_mutex_lock(&program->lock);
    return program;
}

void program_unlock(struct program *program)
{
    pthread_mutex_unlock(&program->lock);
    program_drop(program);
}

void program_retire_served(struct program *program)
{
    pthread_mutex_lock(&program->lock);
    if (program->served) {
        program->served->older = program->retired;
        program->retired = MOVE(program->served);
    }
    pthread_mutex_unlock(&program->lock);
}

struct span program_stable_source(const struct program *program)
{
    static const char head[] = "\n\n__constant int pyopencl_defeat_cache_";
    static const char tail[] = " = 0;";
    const size_t digits = 32;
    const size_t size = strlen(head) + digits + strlen(tail);

    struct span source = span_of(buffer_string(&program->source), program->source.size);
    const char *name =
        source.size > size ? string_after(program->source.data + source.size - size, head) : NULL;
    if (name && strspn(name, "0123456789abcdef") == digits && string_equal(name + digits, tail))
        source.size -= size;
    return source;
}

cl_program program_with_code(const struct program *program, cl_program handle)
{
    return program && program->served && program->served->shadow ? program->served->shadow : handle;
}

cl_program layer_create_program(cl_context context, cl_uint count, const char **strings,
                                const size_t *lengths, cl_int *ret_status)
{
    cl_program handle =
        next_layer->clCreateProgramWithSource(context, count, strings, lengths, ret_status);
    LOCKED_PROGRAM program = handle ? program_add(handle) : NULL;
    for (size_t i = 0; program && i < count; i++)
        buffer_add(&program->source, strings[i],
                   lengths && lengths[i] ? lengths[i] : strlen(strings[i]));
    return handle;
}

cl_int layer_retain_program(cl_program handle)
{
    cl_int status = next_layer->clRetainProgram(handle);
    if (status == CL_SUCCESS)
        program_use(handle);
    return status;
}

cl_int layer_release_program(cl_program handle)
{
    struct program *program = program_use(handle);
    cl_int status = next_layer->clReleaseProgram(handle);
    if (program && status == CL_SUCCESS)
        program->users--;
    if (program)
        program_drop(program);
    return status;
}

/* Leaves out the layer's own references, and counts in any that the shadow's kernels hold. */
static cl_int reply_with_references(const struct program *program, struct reply reply)
{
    cl_uint count = 0;
    cl_program holders[] = { program->handle, program->served ? program->served->shadow : NULL };
    for (size_t i = 0; i < COUNT_OF(holders) && holders[i]; i++)
        count += (cl_uint)answer_ask_number((struct subject){ ON_PROGRAM, .object = holders[i] },
                                            CL_PROGRAM_REFERENCE_COUNT) -
                 1;
    return reply_with(reply, span_of(&count, sizeof(count)));
}

static const struct answer *stored_answer(const struct program *program, uint32_t query,
                                          uint32_t index)
{
    return program && program->served
               ? answers_find(&program->served->snapshot.answers, query, index)
               : NULL;
}

cl_int layer_get_program_info(cl_program handle, cl_program_info query, size_t capacity,
                              void *value, size_t *ret_size)
{
    struct reply reply = { capacity, value, ret_size };
    LOCKED_PROGRAM program = program_lock(handle);
    const struct answer *answer;
    switch (query) {
    case CL_PROGRAM_REFERENCE_COUNT:
        if (program)
            return reply_with_references(program, reply);
        break;
    case CL_PROGRAM_NUM_KERNELS:
    case CL_PROGRAM_KERNEL_NAMES:
        if ((answer = stored_answer(program, query, 0)))
            return answer_reply(answer, reply);
        __attribute__((fallthrough));
    case CL_PROGRAM_NUM_DEVICES:
    case CL_PROGRAM_DEVICES:
    case CL_PROGRAM_BINARY_SIZES:
    case CL_PROGRAM_BINARIES:
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
        handle = program_with_code(program, handle);
    }
    return next_layer->clGetProgramInfo(handle, query, capacity, value, ret_size);
}

cl_int layer_get_build_info(cl_program handle, cl_device_id device, cl_program_build_info query,
                            size_t capacity, void *value, size_t *ret_size)
{
    LOCKED_PROGRAM program = program_lock(handle);
    bool is_about_build = query != CL_PROGRAM_NUM_KERNELS && query != CL_PROGRAM_KERNEL_NAMES;
    for (uint32_t i = 0; program && program->served && i < program->served->devices.count; i++) {
        const struct answer *answer = stored_answer(program, query, i);
        if (program->served->devices.ids[i] == device && answer && is_about_build)
            return answer_reply(answer, (struct reply){ capacity, value, ret_size });
    }
    return next_layer->clGetProgramBuildInfo(program_with_code(program, handle), device, query,
                                             capacity, value, ret_size);
}
