#include "client/dropin/rtc/compile.h"

#include "client/dropin/core/options.h"
#include "client/dropin/core/reasons.h"
#include "client/dropin/rtc/clock.h"
#include "client/dropin/rtc/directory.h"

static const struct compiler_traits traits = {
    .name = NVRTC_DRIVER_NAME,
    .variables = (const char *const[]){ "NVRTC", "NVVM", "NV_NVVM", "LIBNVVM", "LLVM_OVERRIDE",
                                        "EDG_", NULL },
    .companions = (const char *const[]){ "libnvrtc-builtins", NULL },
};

static const struct option_rule option_rules[] = {
    { "@(G|g|device-debug|debug)", OPTION_USES_DIRECTORY },
    { "@(lineinfo|line-info|generate-line-info)", OPTION_USES_DIRECTORY },
    { "@(dlto|lto|dlink-time-opt|gen-opt-lto|optix-ir)", OPTION_USES_DIRECTORY },
    { "@(pch|create-pch|use-pch|pch-*|instantiate-templates-in-pch)", OPTION_HAS_EFFECTS },
    { "@(time|fdevice-time-trace|keep|keep-dir|dump*)", OPTION_HAS_EFFECTS },
    { "@(X*|ptxas-options)", OPTION_FORWARDS },
    { 0 },
};

struct compiler *nvrtc_identify(struct redirected_library *library)
{
    if (!library->state)
        library->state = compiler_new(&traits, (const void *)library->calls[0].real);
    return library->state;
}

static unsigned kinds_of_options(const struct rtc_program *program)
{
    unsigned kinds = option_kinds_in_line(option_rules, getenv("NVRTC_APPEND_FLAGS"));
    STRING_LIST_FOREACH(&program->options, option)
    kinds |= option_kinds(option_rules, option);
    return kinds;
}

static void hash_buffer(struct hasher *hasher, const struct buffer *buffer)
{
    hasher_add(hasher, buffer_string(buffer), buffer->size);
}

static const char *find_under(struct rtc_program *program, struct hasher key)
{
    struct digest digest = hasher_finish(&key);
    const char *reason = cached_find(&program->build, &digest);
    if (reason || program->build.lease)
        return reason;
    return cached_decode(&program->build, &outputs_schema, &program->outputs);
}

static const char *find(struct rtc_program *program)
{
    const char *name = buffer_string(&program->name);
    struct hasher key;
    unsigned kinds = kinds_of_options(program);
    const char *reason = cached_start_key(&program->build, kinds, &key);
    if (reason)
        return reason;

    hash_buffer(&key, &program->source);
    hash_buffer(&key, &program->headers.bytes);
    hash_buffer(&key, &program->expressions.bytes);
    hash_buffer(&key, &program->options.bytes);
    hasher_add_string(&key, basename(name));
    hasher_add_u64(&key, directory_of(name).size > 0);

    if (!(kinds & OPTION_USES_DIRECTORY)) {
        reason = find_under(program, key);
        if (reason || program->build.lease || directory_fits(program))
            return reason;
        cached_discard(&program->build, "the stored result depends on its directory");
    }
    hasher_add_string(&key, name);
    return find_under(program, key);
}

static void add_texts(const struct rtc_program *program, struct source *source)
{
    source_add(&source->main, buffer_span(&program->source));
    STRING_LIST_FOREACH(&program->expressions, expression)
    source_add(&source->main, span_of_string(expression));
    STRING_LIST_FOREACH(&program->options, option)
    buffer_printf(&source->main, "%s\n", option);
    STRING_LIST_FOREACH(&program->headers, text)
    source_add(&source->headers, span_of_string(text));
}

static const char *store(struct rtc_program *program)
{
    struct cached_build *build = &program->build;
    if (build->watch.created.items)
        return "the compiler wrote a file";
    if (outputs_collect(program, &build->arena, &program->outputs) < 0 ||
        directory_judge(program) < 0)
        return REASON_NO_MEMORY;
    return cached_store(build, &outputs_schema, &program->outputs);
}

static int compile_and_store(struct rtc_program *program)
{
    struct cached_build *build = &program->build;
    const char *name = buffer_string(&program->name);
    struct span directory = directory_of(name);

    /* NVRTC looks at the program's path and its directory, but takes the source from memory. */
    watch_overlook(&build->watch, span_of_string(name));
    watch_overlook(&build->watch, span_of(name, directory.size - (directory.size > 1)));
    add_texts(program, &build->source);

    cached_watch(build);
    int status = rtc_program_compile_really(program);
    build->watch.clears_clock = status == NVRTC_SUCCESS ? clock_was_unused : NULL;
    const char *reason = cached_unwatch(build);
    cached_report_built(build, status != NVRTC_SUCCESS ? REASON_FAILED : reason ?: store(program));

    cached_free(build);
    *build = (struct cached_build){ 0 };
    return status;
}

int nvrtc_compile_cached(struct rtc_program *program)
{
    struct cached_build *build = &program->build;
    build->traits = &traits;
    build->compiler = nvrtc_identify(program->library);
    build->name = basename(buffer_string(&program->name));

    const char *reason = find(program);
    if (reason) {
        cached_report_built(build, reason);
        return rtc_program_compile_really(program);
    }
    if (build->lease)
        return compile_and_store(program);

    program->is_served = true;
    cached_report_hit(build);
    return NVRTC_SUCCESS;
}
