#include "client/dropin/opencl/answers.h"

/* clang-format off */
#define SCHEMA_TYPE struct answer
DEFINE_SCHEMA(query_answer_schema,
    FIELD(U32, query),
    FIELD(U32, index),
    FIELD(I32, status),
    FIELD_SPAN(value));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct answers
DEFINE_SCHEMA(answers_schema,
    FIELD_LIST(STRUCT, items, count, .schema = &query_answer_schema));
#undef SCHEMA_TYPE
/* clang-format on */

const cl_icd_dispatch *next_layer;

cl_int reply_with(struct reply reply, struct span value)
{
    if (reply.value && reply.capacity < value.size)
        return CL_INVALID_VALUE;
    if (reply.value && value.size > 0)
        memcpy(reply.value, value.data, value.size);
    if (reply.ret_size)
        *reply.ret_size = value.size;
    return CL_SUCCESS;
}

static cl_int ask(struct subject on, uint32_t query, size_t size, void *value, size_t *ret_size)
{
    switch (on.kind) {
    case ON_PLATFORM:
        return next_layer->clGetPlatformInfo(on.object, query, size, value, ret_size);
    case ON_DEVICE:
        return next_layer->clGetDeviceInfo(on.object, query, size, value, ret_size);
    case ON_CONTEXT:
        return next_layer->clGetContextInfo(on.object, query, size, value, ret_size);
    case ON_PROGRAM:
        return next_layer->clGetProgramInfo(on.object, query, size, value, ret_size);
    case ON_BUILD:
        return next_layer->clGetProgramBuildInfo(on.object, on.device, query, size, value,
                                                 ret_size);
    case ON_KERNEL:
        return next_layer->clGetKernelInfo(on.object, query, size, value, ret_size);
    case ON_ARGUMENT:
        return next_layer->clGetKernelArgInfo(on.object, on.index, query, size, value, ret_size);
    }
    return CL_INVALID_VALUE;
}

struct answer answer_ask(struct subject subject, uint32_t query, struct arena *arena)
{
    struct answer answer = { .query = query, .index = subject.index, .value = span_of("", 0) };
    size_t size = 0;
    answer.status = ask(subject, query, 0, NULL, &size);
    if (answer.status != CL_SUCCESS || size == 0)
        return answer;

    void *value = arena_alloc(arena, size + 1, 1);
    answer.status = value ? ask(subject, query, size, value, NULL) : CL_OUT_OF_HOST_MEMORY;
    if (answer.status == CL_SUCCESS)
        answer.value = span_of(value, size);
    return answer;
}

uint64_t answer_ask_number(struct subject subject, uint32_t query)
{
    union {
        uint64_t wide;
        uint32_t narrow;
    } value = { 0 };
    size_t size = 0;
    if (ask(subject, query, sizeof(value), &value, &size) != CL_SUCCESS)
        return 0;
    return size == sizeof(value.narrow) ? value.narrow : value.wide;
}

struct devices answer_ask_devices(struct subject subject, uint32_t query, struct arena *arena)
{
    struct span list = answer_ask(subject, query, arena).value;
    return (struct devices){ (const cl_device_id *)list.data,
                             (cl_uint)(list.size / sizeof(cl_device_id)) };
}

const struct answer *answers_find(const struct answers *answers, uint32_t query, uint32_t index)
{
    for (size_t i = 0; i < answers->count; i++)
        if (answers->items[i].query == query && answers->items[i].index == index)
            return &answers->items[i];
    return NULL;
}

cl_int answer_reply(const struct answer *answer, struct reply reply)
{
    return answer->status ?: reply_with(reply, answer->value);
}
