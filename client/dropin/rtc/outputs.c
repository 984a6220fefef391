#include "client/dropin/rtc/outputs.h"

#include "client/dropin/rtc/program.h"

/* clang-format off */
#define SCHEMA_TYPE struct output
DEFINE_SCHEMA(output_schema,
    FIELD(STRING, name),
    FIELD_SPAN(data));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct outputs
DEFINE_SCHEMA(outputs_schema,
    FIELD_LIST(STRUCT, items, count, .schema = &output_schema),
    FIELD_LIST(STRUCT, lowered_names, lowered_name_count, .schema = &output_schema),
    FIELD(STRING, directory),
    FIELD(BOOL, fits_other_directories),
    FIELD_LIST(STRING, absent, absent_count));
#undef SCHEMA_TYPE
/* clang-format on */

/* For each getter, a function with "Size" added to its name gives the size of the output. */
static const char *const getters[] = {
    "nvrtcGetProgramLog", "nvrtcGetPTX",  "nvrtcGetCUBIN",
    "nvrtcGetLTOIR",      "nvrtcGetNVVM", "nvrtcGetOptiXIR",
};

int nvrtc_call_real(const struct redirected_library *library, const char *name,
                    const uintptr_t args[MAX_CALL_ARGS])
{
    for (size_t i = 0; i < library->call_count; i++)
        if (string_equal(library->calls[i].name, name))
            return (int)call_with(library->calls[i].real, args);
    return -ENOSYS;
}

/* A getter that fails is left out, and so is never answered from the cache. */
static void collect_output(const struct rtc_program *program, const char *getter,
                           struct arena *arena, struct outputs *outputs)
{
    size_t size = 0;
    const char *sizer = arena_printf(arena, "%sSize", getter);
    if (!sizer || NVRTC_CALL(program->library, sizer, program->handle, (uintptr_t)&size))
        return;

    char *data = arena_alloc(arena, size + 1, 1);
    if (data && !NVRTC_CALL(program->library, getter, program->handle, (uintptr_t)data))
        outputs->items[outputs->count++] = (struct output){ getter, span_of(data, size) };
}

int outputs_collect(const struct rtc_program *program, struct arena *arena, struct outputs *outputs)
{
    *outputs = (struct outputs){
        .items = ARENA_NEW(arena, struct output, COUNT_OF(getters)),
        .lowered_names = ARENA_NEW(arena, struct output, program->expressions.count + 1),
    };
    if (arena->failed)
        return -ENOMEM;

    for (size_t i = 0; i < COUNT_OF(getters); i++)
        collect_output(program, getters[i], arena, outputs);
    STRING_LIST_FOREACH(&program->expressions, expression)
    {
        const char *lowered = NULL;
        if (!NVRTC_CALL(program->library, "nvrtcGetLoweredName", program->handle,
                        (uintptr_t)expression, (uintptr_t)&lowered) &&
            lowered)
            outputs->lowered_names[outputs->lowered_name_count++] =
                (struct output){ expression, span_of(lowered, strlen(lowered) + 1) };
    }
    return arena->failed ? -ENOMEM : 0;
}

static const struct output *find(const struct output *items, size_t count, struct span name)
{
    for (size_t i = 0; i < count; i++)
        if (span_equal(span_of_string(items[i].name), name))
            return &items[i];
    return NULL;
}

struct span outputs_get(const struct outputs *outputs, const char *name)
{
    const struct output *output = find(outputs->items, outputs->count, span_of_string(name));
    return output ? output->data : span_of("", 0);
}

static bool answer_lowered_name(const struct outputs *outputs, const char *expression,
                                const char **ret_name)
{
    const struct output *output =
        find(outputs->lowered_names, outputs->lowered_name_count, span_of_string(expression));
    if (!output || !ret_name)
        return false;
    *ret_name = output->data.data;
    return true;
}

bool outputs_answer(const struct outputs *outputs, const char *name, const uintptr_t *args)
{
    if (!args[1])
        return false;
    if (string_equal(name, "nvrtcGetLoweredName"))
        return answer_lowered_name(outputs, (const char *)args[1], (const char **)args[2]);

    size_t length = strlen(name);
    bool wants_size = string_equal(name + length - strlen("Size"), "Size");
    const struct output *output = find(outputs->items, outputs->count,
                                       span_of(name, length - (wants_size ? strlen("Size") : 0)));
    if (output && wants_size)
        *(size_t *)args[1] = output->data.size;
    else if (output && output->data.size > 0)
        memcpy((void *)args[1], output->data.data, output->data.size);
    return output;
}
