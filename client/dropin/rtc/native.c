#include "client/dropin/rtc/native.h"

#include "client/dropin/core/own_compiler.h"
#include "client/dropin/core/service.h"
#include "client/dropin/rtc/arguments.h"
#include "client/dropin/rtc/directory.h"
#include "proto/format/request.h"

#include <ctype.h>
#include <fnmatch.h>

static bool option_is(const char *option, const char *pattern)
{
    return pattern && fnmatch(pattern, option + strspn(option, " -"), FNM_EXTMATCH) == 0;
}

static bool has_option(const struct rtc_program *program, const char *pattern)
{
    for (const char *const *option = arguments_options(program); *option; option++)
        if (option_is(*option, pattern))
            return true;
    return false;
}

static const char *check_options(const struct rtc_program *program)
{
    const struct rtc_api *api = program->api;
    for (const struct rtc_refusal *row = api->native->refusals; row->option; row++)
        if (has_option(program, row->option))
            return row->reason;
    for (const char *const *option = arguments_options(program); *option; option++)
        if (option_kinds(api->option_rules, *option) & OPTION_HAS_EFFECTS &&
            !option_is(*option, api->native->idle_option))
            return REASON_SIDE_EFFECTS;
    if (!string_is_empty(getenv(api->options_variable)))
        return REASON_OPTIONS_VARIABLE;
    return NULL;
}

/* Each of the program's options stays one word, whatever it holds. */
static const char *join_options(const char *first, const struct rtc_program *program,
                                struct arena *arena)
{
    CLEANUP(buffer_free) struct buffer line = { 0 };
    buffer_add_string(&line, first);
    for (const char *const *option = arguments_options(program); *option; option++) {
        if (option_is(*option, program->api->native->idle_option))
            continue;
        buffer_add_string(&line, " ");
        for (const char *at = *option + strspn(*option, " "); *at; at++) {
            buffer_add(&line, "\\", *at == '"' || *at == '\\' || isspace((unsigned char)*at));
            buffer_add(&line, at, 1);
        }
    }
    return line.failed ? NULL : arena_strdup(arena, buffer_string(&line));
}

static void add_inputs(const struct rtc_program *program, struct arena *arena,
                       jitc_request *request)
{
    const struct rtc_call *creation = program->first;
    request->source = (const char *)creation->args[argument_index(creation->function, 's')];
    request->source_size = strlen(request->source);

    const uintptr_t *lists = &creation->args[argument_index(creation->function, 'l')];
    const char *const *texts = (const char *const *)lists[0];
    const char *const *names = (const char *const *)lists[1];
    jitc_input *headers = ARENA_NEW(arena, jitc_input, creation->list_length + 1);
    /* Of two headers with one name, hiprtc takes the last and jitc the first. */
    for (size_t i = creation->list_length; headers && i-- > 0;)
        headers[request->header_count++] = (jitc_input){ names[i], texts[i], strlen(texts[i]) };
    request->headers = headers;

    const char **expressions = ARENA_NEW(arena, const char *, rtc_program_call_count(program));
    for (const struct rtc_call *call = creation; expressions && call; call = call->next) {
        int index = argument_index(call->function, 'e');
        if (index >= 0)
            expressions[request->name_expression_count++] = (const char *)call->args[index];
    }
    request->name_expressions = expressions;
}

/* Whether the result shows the directory's name, or depends on it. */
static bool uses_stand_in(const struct own_build *own)
{
    for (size_t i = 0; i < own->lookups.count; i++)
        if (string_equal(own->lookups.files[i].path, STAND_IN_DIRECTORY STAND_IN_IS_NAMED))
            return true;
    size_t size;
    const void *code = jitc_result_binary(own->result, &size);
    return directory_is_in_code(span_of(code, size), STAND_IN_DIRECTORY);
}

/* Whether @directory has a file that was looked for in the stand-in. */
static bool has_include(const struct own_build *own, struct span directory)
{
    for (size_t i = 0; i < own->lookups.count; i++) {
        const char *relative = string_after(own->lookups.files[i].path, STAND_IN_DIRECTORY);
        if (relative && *relative && !directory_lacks(directory, relative))
            return true;
    }
    return false;
}

/* CuPy names each program after a new temporary directory, so the first try is in a directory that
 * does not exist. The true one is used if that would give another result. */
static const char *compile(const struct rtc_program *program, const char *name,
                           jitc_request *request, struct own_build *own)
{
    const struct rtc_native *native = program->api->native;
    struct arena *arena = &program->last->build.arena;
    struct span directory = directory_of(name);
    bool searches = native->keeps_directory && !has_option(program, native->no_search_option);

    if (!searches || (directory.size > 0 && !(program->option_kinds & OPTION_USES_DIRECTORY))) {
        request->name = arena_printf(arena, STAND_IN_DIRECTORY "%s", basename(name));
        const char *reason = request->name ? own_compile(request, arena, own) : REASON_NO_MEMORY;
        if (!native->keeps_directory || !own->result ||
            !(uses_stand_in(own) || (searches && has_include(own, directory))))
            return reason;
        if (!searches && has_include(own, directory))
            return "jitc would include a file from the program's directory";
        own_discard(&own->result, REASON_OTHER_DIRECTORY);
    }
    request->name = name;
    return own_compile(request, arena, own);
}

static bool is_quoted_in_header(const jitc_request *request, const char *name, struct arena *arena)
{
    const char *quoted = arena_printf(arena, "\"%s\"", name);
    for (size_t i = 0; quoted && i < request->header_count; i++)
        if (strstr(request->headers[i].data, quoted))
            return true;
    return !quoted;
}

/* The first of @names that @path ends in, after a slash; or NULL. */
static const char *ending_of(const char *path, const struct string_set *names)
{
    while ((path = strchr(path, '/')))
        if (string_set_has(names, span_of_string(++path)))
            return path;
    return NULL;
}

/* For #include "name", jitc takes a file beside the includer before an in-memory header of that
 * name. Returns whether it may have. */
static bool may_shadow_header(const jitc_request *request, const struct own_build *own,
                              struct arena *arena)
{
    CLEANUP(string_set_free) struct string_set names = { 0 };
    for (size_t i = 0; i < request->header_count; i++)
        string_set_add(&names, span_of_string(request->headers[i].name));
    for (size_t i = 0; i < own->lookups.count; i++)
        if (own->lookups.files[i].kind == FILE_REGULAR &&
            ending_of(own->lookups.files[i].path, &names))
            return true;
    for (size_t i = 0; i < request->header_count; i++)
        for (const char *name = request->headers[i].name; (name = ending_of(name, &names));)
            if (is_quoted_in_header(request, name, arena))
                return true;
    return names.failed;
}

static void set_code(struct outputs *outputs, const struct rtc_native *native, uint32_t kind,
                     const jitc_result *result)
{
    size_t size;
    const char *code = jitc_result_binary(result, &size);
    size_t binary_size = kind == JITC_OUTPUT_BINARY ? size : 0;
    if (native->assembly_getter) {
        const char *end = memrchr(code, '\0', binary_size);
        const char *text = end ? end + 1 : code;
        binary_size = end ? (size_t)(end - code) : 0;
        outputs_set(outputs, native->assembly_getter, span_of(text, strlen(text) + 1));
    }
    outputs_set(outputs, native->binary_getter, span_of(code, binary_size));
}

/* The real program has not been compiled. So it answers as it should for the outputs that a compile
 * leaves empty, and the size of its log shows whether a log counts its NUL. */
static int make_outputs(struct rtc_program *program, uint32_t kind, const jitc_result *result,
                        struct span directory)
{
    struct arena *arena = &program->last->build.arena;
    struct outputs *outputs = &program->outputs;
    if (outputs_collect_unbuilt(program, arena, outputs) < 0)
        return -ENOMEM;
    set_code(outputs, program->api->native, kind, result);

    const jitc_program *metadata = jitc_result_program(result);
    for (size_t i = 0; i < metadata->lowered_name_count; i++) {
        const jitc_lowered_name *name = metadata->lowered_names[i];
        outputs->lowered_names[outputs->lowered_name_count++] =
            (struct output){ name->expression,
                             .data = span_of(name->symbol, strlen(name->symbol) + 1) };
    }

    struct span log = directory_replace(span_of_string(jitc_result_log(result)), STAND_IN_DIRECTORY,
                                        directory, arena);
    for (struct output *item = outputs->items; item < outputs->items + outputs->count; item++)
        if (item->is_log && log.size > 0)
            item->data = span_of(log.data, log.size + (item->data.size > 0));
    return arena->failed ? -ENOMEM : 0;
}

static const char *serve(struct rtc_program *program, struct own_build *own)
{
    const struct rtc_native *native = program->api->native;
    struct arena *arena = &program->last->build.arena;
    jitc_request request = JITC_REQUEST(.language = native->language);
    const char *reason = check_options(program) ?: native->aim(program, arena, &request);
    if (reason)
        return reason;
    add_inputs(program, arena, &request);
    if (!arena->failed)
        request.options = join_options(request.options, program, arena);
    if (arena->failed || !request.options)
        return REASON_NO_MEMORY;

    const char *name = *program->name ? program->name : native->default_name;
    reason = compile(program, name, &request, own);
    if (!reason && native->prefers_headers && may_shadow_header(&request, own, arena))
        return "a file has the name of an in-memory header";
    if (!reason && make_outputs(program, request.output, own->result, directory_of(name)) < 0)
        return REASON_NO_MEMORY;
    return reason;
}

bool rtc_native_build(struct rtc_program *program)
{
    /* A compiler that is being watched has to be seen to read its files. */
    if (!program->api->native || !own_compiler_is_wanted() || hooks_are_observed())
        return false;

    struct cached_build *build = &program->last->build;
    struct own_build own = { 0 };
    uint64_t started_us = now_us();
    const char *reason = serve(program, &own);
    if (reason) {
        service_report(EVENT_DECLINED, build->traits->name, reason);
        own_discard(&own.result, reason);
        return false;
    }

    build->started_us = started_us;
    program->last->is_native_miss = !jitc_result_is_hit(own.result);
    if (program->last->is_native_miss)
        cached_report_built(build, NULL);
    build->result = own.result;
    if (!program->last->is_native_miss)
        cached_report_hit(build);
    return true;
}
