#include "proto/format/request.h"

#include "proto/limits.h"

/* clang-format off */
const char *const language_names[] = {
    "opencl", "cuda", "hip", "llvm", "spirv", "glsl", "hlsl", "link", NULL,
};
const char *const output_names[] = {
    "binary", "object", "assembly", "ir", "optimized-ir", "description", NULL,
};
static const char *const flag_names[] = { "no_cache", "no_filesystem", "nvidia_opencl", NULL };

#define SCHEMA_TYPE jitc_input
DEFINE_SCHEMA(input_schema,
    FIELD(STRING, name),
    FIELD_SIZED(data, size));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE jitc_constant
DEFINE_SCHEMA(constant_schema,
    FIELD(U32, id),
    FIELD(U64, bits));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE jitc_request
DEFINE_SCHEMA(request_schema,
    FIELD(ENUM, language, .names = language_names),
    FIELD(ENUM, output, .names = output_names),
    FIELD(FLAGS, flags, .names = flag_names),
    FIELD(STRING, target),
    FIELD(STRING, options),
    FIELD(STRING, extensions),
    FIELD(STRING, name),
    FIELD_SIZED(source, source_size),
    FIELD_LIST(STRUCT, headers, header_count, .schema = &input_schema),
    FIELD_LIST(STRUCT, objects, object_count, .schema = &input_schema),
    FIELD_LIST(STRING, name_expressions, name_expression_count),
    FIELD_LIST(STRUCT, constants, constant_count, .schema = &constant_schema));
#undef SCHEMA_TYPE
/* clang-format on */

static int refuse(int code, const char *problem, const char **ret_problem)
{
    *ret_problem = problem;
    return code;
}

static size_t length_of(const char *text)
{
    return text ? strnlen(text, LIMIT_OPTIONS_BYTES + 1) : 0;
}

/* Adds the inputs' sizes to @total, each cut to just past the limit so that the sum cannot wrap.
 * Returns false if one has a size but no data. */
static bool add_inputs(const jitc_input *inputs, size_t count, uint64_t *total)
{
    for (size_t i = 0; i < count; i++) {
        if (!inputs[i].data && inputs[i].size > 0)
            return false;
        *total += inputs[i].size > LIMIT_SOURCE_BYTES ? LIMIT_SOURCE_BYTES + 1 : inputs[i].size;
        *total += length_of(inputs[i].name);
    }
    return true;
}

static bool add_all_inputs(const jitc_request *request, uint64_t *total)
{
    jitc_input source = { .data = request->source, .size = request->source_size };
    return add_inputs(&source, 1, total) &&
           add_inputs(request->headers, request->header_count, total) &&
           add_inputs(request->objects, request->object_count, total);
}

static int check_lists(const jitc_request *request, const char **ret_problem)
{
    for (size_t f = 0; f < request_schema.field_count; f++) {
        size_t count;
        const void *elements = field_elements(&request_schema.fields[f], request, &count);
        if (!elements && count > 0)
            return refuse(-EINVAL, "a list of the request is NULL but not empty", ret_problem);
        if (count > LIMIT_REQUEST_ITEMS)
            return refuse(JITC_ERROR_LIMIT, "a list of the request is over the 65536-item limit",
                          ret_problem);
    }
    return 0;
}

int request_check(const jitc_request *request, const char **ret_problem)
{
    if (request->language >= COUNT_OF(language_names) - 1 ||
        request->output >= COUNT_OF(output_names) - 1 ||
        request->flags >> (COUNT_OF(flag_names) - 1))
        return refuse(-EINVAL, "the request has an unknown language, output or flag", ret_problem);
    if (string_is_empty(request->target))
        return refuse(-EINVAL, "the request names no target", ret_problem);
    if (length_of(request->target) > LIMIT_LABEL_BYTES)
        return refuse(JITC_ERROR_OPTION, "the target's name is too long to be one", ret_problem);
    int r = check_lists(request, ret_problem);
    if (r < 0)
        return r;

    uint64_t bytes = 0;
    if (!add_all_inputs(request, &bytes))
        return refuse(-EINVAL, "an input of the request is NULL but not empty", ret_problem);
    if (bytes > LIMIT_SOURCE_BYTES)
        return refuse(JITC_ERROR_LIMIT, "the source is over the source size limit of 64 MiB",
                      ret_problem);

    uint64_t text =
        length_of(request->options) + length_of(request->extensions) + length_of(request->name);
    for (size_t i = 0; i < request->name_expression_count; i++)
        text += length_of(request->name_expressions[i]);
    if (text > LIMIT_OPTIONS_BYTES)
        return refuse(JITC_ERROR_LIMIT, "the options are over the options size limit of 1 MiB",
                      ret_problem);
    return 0;
}

size_t request_bytes(const jitc_request *request)
{
    uint64_t bytes = 0;
    add_all_inputs(request, &bytes);
    return (size_t)bytes;
}

struct digest request_key(const jitc_request *request)
{
    jitc_request keyed = *request;
    keyed.flags &= ~(uint32_t)JITC_NO_CACHE;

    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_string(&hasher, "request");
    schema_hash(&request_schema, &keyed, &hasher);
    return hasher_finish(&hasher);
}

struct digest request_scoped_blob_key(const char *scope, struct span driver_key)
{
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_string(&hasher, "blob");
    hasher_add(&hasher, driver_key.data, driver_key.size);
    if (scope)
        hasher_add_string(&hasher, scope);
    return hasher_finish(&hasher);
}
