#include "client/dropin/rtc/compile.h"

#include "client/dropin/core/service.h"
#include "client/dropin/rtc/arguments.h"
#include "client/dropin/rtc/directory.h"
#include "client/dropin/rtc/native.h"

#define NEEDS_REAL_PROGRAM "a call needed the real program"

struct compiler *rtc_identify(const struct rtc_program *program)
{
    struct redirected_library *library = program->library;
    if (!library->state)
        library->state = compiler_new(program->api->traits, (const void *)library->calls[0].real);
    return library->state;
}

void rtc_catch_up(struct rtc_program *program, const struct rtc_call *end)
{
    /* A served call has a result. One that could not be recorded may follow it, and has none. */
    for (const struct rtc_call *call = MOVE(program->deferred);
         call && call != end && call->build.result; call = call->next) {
        if (call->is_native_miss)
            service_report(EVENT_DECLINED, program->api->traits->name, NEEDS_REAL_PROGRAM);
        else
            cached_retract_hit(&call->build, NEEDS_REAL_PROGRAM);
        arguments_replay(call, &program->handle);
    }
}

static const char *find_under(struct rtc_program *program, struct hasher key)
{
    struct digest digest = hasher_finish(&key);
    return cached_load_value(&program->last->build, &digest, &outputs_schema, &program->outputs);
}

static const char *find(struct rtc_program *program)
{
    const struct rtc_api *api = program->api;
    struct cached_build *build = &program->last->build;
    struct hasher key, inputs = program->inputs;
    unsigned kinds = program->option_kinds;
    if (api->options_variable)
        kinds |= option_kinds_in_line(api->option_rules, getenv(api->options_variable));
    const char *reason = api->before_lookup ? api->before_lookup(program, &inputs, &kinds) : NULL;
    if (reason || (reason = cached_start_key(build, kinds, &key)))
        return reason;

    struct digest digest = hasher_finish(&inputs);
    hasher_update(&key, &digest, sizeof(digest));
    hasher_add_string(&key, basename(program->name));
    hasher_add_u64(&key, directory_of(program->name).size > 0);

    if (!(kinds & OPTION_USES_DIRECTORY)) {
        reason = find_under(program, key);
        if (reason || build->lease || directory_adapt(program))
            return reason;
        cached_discard(build, REASON_OTHER_DIRECTORY);
    }
    hasher_add_string(&key, program->name);
    return find_under(program, key);
}

/* A compiler's temporary files are gone by the end of its call. */
static bool left_a_file(const struct watch *watch)
{
    STRING_SET_FOREACH(&watch->created, item)
    if (access(item->text, F_OK) == 0)
        return true;
    return false;
}

static const char *store(struct rtc_program *program, const uintptr_t *args)
{
    struct rtc_call *call = program->last;
    struct cached_build *build = &call->build;
    if (left_a_file(&build->watch))
        return "the compiler wrote a file";
    if (!arguments_file_is_unchanged(call))
        return REASON_FILE_CHANGED;
    /* The later builds of the program would depend on these files, and not know of them. */
    if (call->function->role != RTC_COMPILES && build->watch.opened.items)
        return "an input leads to other files";

    if (outputs_collect(program, program->handle, &build->arena, &program->outputs) < 0 ||
        directory_judge(program) < 0)
        return REASON_NO_MEMORY;
    int index = argument_index(call->function, 'r');
    if (index >= 0)
        program->outputs.returned = span_of(*(void **)args[index], *(size_t *)args[index + 1]);
    return cached_store(build, &outputs_schema, &program->outputs);
}

static int build_and_store(struct rtc_program *program, const uintptr_t *args)
{
    struct rtc_call *call = program->last;
    struct cached_build *build = &call->build;
    struct span directory = directory_of(program->name);

    /* NVRTC looks at the program's path and its directory, but takes the source from memory. */
    watch_overlook(&build->watch, span_of_string(program->name));
    watch_overlook(&build->watch, span_of(program->name, directory.size - (directory.size > 1)));
    build->watch.keyed_file = call->path;
    arguments_add_texts(program, &build->source);

    cached_watch(build);
    rtc_catch_up(program, call);
    int status = arguments_call(call, args, &build->watch);
    const char *reason = cached_unwatch(build);
    program->unusual = status != RTC_SUCCESS ? REASON_FAILED : reason ?: store(program, args);
    cached_report_built(build, program->unusual);

    cached_free(build);
    *build = (struct cached_build){ 0 };
    return status;
}

/* The program may write to the code that it is given, so it gets a copy. */
static const char *return_code(struct rtc_program *program, const uintptr_t *args)
{
    struct span code = program->outputs.returned;
    int index = argument_index(program->last->function, 'r');
    if (index < 0)
        return NULL;

    void *copy = arena_adopt(&program->arena, malloc(code.size + 1));
    if (!copy)
        return REASON_NO_MEMORY;
    *(void **)args[index] = memcpy(copy, code.data, code.size);
    *(size_t *)args[index + 1] = code.size;
    return NULL;
}

static int defer(struct rtc_program *program)
{
    program->deferred = program->deferred ?: program->last;
    program->is_served = true;
    return RTC_SUCCESS;
}

int rtc_build(struct rtc_program *program, const uintptr_t *args)
{
    struct rtc_call *call = program->last;
    struct cached_build *build = &call->build;
    build->traits = program->api->traits;
    build->compiler = rtc_identify(program);
    build->name = basename(program->name);
    program->has_built = true;
    program->is_served = false;
    if (rtc_native_build(program))
        return defer(program);

    program->unusual = find(program);
    if (!program->unusual && build->lease)
        return build_and_store(program, args);
    if (program->unusual || (program->unusual = return_code(program, args))) {
        cached_report_built(build, program->unusual);
        rtc_catch_up(program, call);
        return arguments_call(call, args, NULL);
    }

    cached_report_hit(build);
    return defer(program);
}
