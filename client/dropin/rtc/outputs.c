#include "client/dropin/rtc/outputs.h"

#include "client/dropin/rtc/arguments.h"

/* clang-format off */
#define SCHEMA_TYPE struct output
DEFINE_SCHEMA(output_schema,
    FIELD(STRING, name),
    FIELD_SPAN(data),
    FIELD(I32, status),
    FIELD(BOOL, is_log));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct outputs
DEFINE_SCHEMA(outputs_schema,
    FIELD_LIST(STRUCT, items, count, .schema = &output_schema),
    FIELD_LIST(STRUCT, lowered_names, lowered_name_count, .schema = &output_schema),
    FIELD_SPAN(returned),
    FIELD(STRING, directory),
    FIELD(BOOL, fits_other_directories),
    FIELD_LIST(STRING, absent, absent_count));
#undef SCHEMA_TYPE
/* clang-format on */

/* Returns whether the cache can answer as the getter does. That includes a refusal to give the
 * size, if it leaves the size alone. */
static bool collect_output(const struct redirected_library *library, uintptr_t handle,
                           struct arena *arena, struct output *output)
{
    size_t size = SIZE_MAX;
    const char *sizer = arena_printf(arena, "%sSize", output->name);
    output->status = sizer ? RTC_CALL(library, sizer, handle, (uintptr_t)&size) : -ENOMEM;
    if (output->status != RTC_SUCCESS || size == SIZE_MAX)
        return output->status > 0 && size == SIZE_MAX;

    output->data = span_of(arena_alloc(arena, size + 1, 1), size);
    return output->data.data &&
           RTC_CALL(library, output->name, handle, (uintptr_t)output->data.data) == RTC_SUCCESS;
}

/* As with a size, a refusal can be stored if it leaves the number alone. */
static bool collect_number(const struct redirected_library *library, uintptr_t handle,
                           struct arena *arena, struct output *output)
{
    size_t number = SIZE_MAX;
    output->status = RTC_CALL(library, output->name, handle, (uintptr_t)&number);
    if (number != SIZE_MAX)
        output->data = span_of(arena_copy(arena, &number, sizeof(number)), sizeof(number));
    return output->status == RTC_SUCCESS || (output->status > 0 && number == SIZE_MAX);
}

static void collect_lowered_names(const struct rtc_program *program, uintptr_t handle,
                                  const char *getter, struct outputs *outputs)
{
    for (const struct rtc_call *call = program->first; call; call = call->next) {
        int index = argument_index(call->function, 'e');
        const char *lowered = NULL;
        if (index >= 0 &&
            !RTC_CALL(program->library, getter, handle, call->args[index], (uintptr_t)&lowered) &&
            lowered)
            outputs->lowered_names[outputs->lowered_name_count++] =
                (struct output){ (const char *)call->args[index],
                                 .data = span_of(lowered, strlen(lowered) + 1) };
    }
}

static int collect(const struct rtc_program *program, uintptr_t handle, bool with_names,
                   struct arena *arena, struct outputs *outputs)
{
    size_t function_count = 0, call_count = rtc_program_call_count(program);
    while (program->api->functions[function_count].name)
        function_count++;
    *outputs = (struct outputs){ .items = ARENA_NEW(arena, struct output, function_count),
                                 .lowered_names = ARENA_NEW(arena, struct output, call_count) };
    if (arena->failed)
        return -ENOMEM;

    bool is_compiled = program->last->function->role == RTC_COMPILES;
    for (const struct rtc_function *getter = program->api->functions; getter->name; getter++) {
        struct output output = { getter->name, .is_log = getter->role == RTC_GIVES_LOG };
        bool is_known = false;
        if (output.is_log || (is_compiled && getter->role == RTC_GIVES_CODE))
            is_known = collect_output(program->library, handle, arena, &output);
        else if (is_compiled && getter->role == RTC_GIVES_NUMBER)
            is_known = collect_number(program->library, handle, arena, &output);
        else if (is_compiled && getter->role == RTC_GIVES_STATUS)
            is_known = (output.status = RTC_CALL(program->library, getter->name, handle)) >= 0;
        else if (is_compiled && with_names && getter->role == RTC_GIVES_LOWERED_NAME)
            collect_lowered_names(program, handle, getter->name, outputs);
        if (is_known)
            outputs->items[outputs->count++] = output;
    }
    return arena->failed ? -ENOMEM : 0;
}

int outputs_collect(const struct rtc_program *program, uintptr_t handle, struct arena *arena,
                    struct outputs *outputs)
{
    return collect(program, handle, true, arena, outputs);
}

int outputs_collect_unbuilt(const struct rtc_program *program, struct arena *arena,
                            struct outputs *outputs)
{
    return collect(program, program->handle, false, arena, outputs);
}

static const struct output *find(const struct output *items, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++)
        if (string_equal(items[i].name, name))
            return &items[i];
    return NULL;
}

struct span outputs_get(const struct outputs *outputs, const char *name)
{
    const struct output *output = find(outputs->items, outputs->count, name);
    return output ? output->data : span_of("", 0);
}

void outputs_set(struct outputs *outputs, const char *name, struct span data)
{
    const struct output *old = find(outputs->items, outputs->count, name);
    size_t index = old ? (size_t)(old - outputs->items) : outputs->count++;
    outputs->items[index] = (struct output){ name, .data = data };
}

static int answer_lowered_name(const struct outputs *outputs, const char *expression,
                               const char **ret_name)
{
    const struct output *output =
        find(outputs->lowered_names, outputs->lowered_name_count, expression);
    if (!output || !ret_name)
        return -ENOENT;
    *ret_name = output->data.data;
    return RTC_SUCCESS;
}

int outputs_answer(const struct outputs *outputs, const struct rtc_function *function,
                   bool wants_size, const uintptr_t *args)
{
    if (function->role == RTC_GIVES_LOWERED_NAME)
        return answer_lowered_name(outputs, (const char *)args[1], (const char **)args[2]);

    const struct output *output = find(outputs->items, outputs->count, function->name);
    if (output && function->role == RTC_GIVES_STATUS)
        return output->status;
    if (!output || !args[1])
        return -ENOENT;
    if (output->status != RTC_SUCCESS)
        return wants_size || function->role == RTC_GIVES_NUMBER ? output->status : -ENOENT;

    if (wants_size)
        *(size_t *)args[1] = output->data.size;
    else if (output->data.size > 0)
        memcpy((void *)args[1], output->data.data, output->data.size);
    return RTC_SUCCESS;
}
