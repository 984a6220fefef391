#include "client/dropin/rtc/compile.h"

#include "client/dropin/core/service.h"
#include "client/dropin/rtc/directory.h"

static const struct compiler_traits traits = {
    .name = NVRTC_DRIVER_NAME,
    .variables = (const char *const[]){ "NVRTC", "NVVM", "NV_NVVM", "LIBNVVM", "LLVM_OVERRIDE",
                                        "EDG_", NULL },
    .companions = (const char *const[]){ "libnvrtc-builtins", NULL },
};

/* Parts of the names of options that write files or report on this very compile, and of those that
 * put the program's path and the working directory in the result. */
static const char *const effect_options[] = { "pch", "-time", "-keep", "dump", NULL };
static const char *const path_options[] = { "-G",       "-g",  "debug", "line-info",
                                            "lineinfo", "lto", "optix", NULL };

struct compiler *nvrtc_identify(struct redirected_library *library)
{
    if (!library->state)
        library->state = compiler_new(&traits, (const void *)library->calls[0].real);
    return library->state;
}

static bool mentions(const char *options, const char *const *parts)
{
    for (; *parts; parts++) {
        /* A single letter is a whole option: "-g" is also part of "--gpu-architecture". */
        size_t size = strlen(*parts);
        for (const char *at = options; (at = strstr(at, *parts)); at++)
            if (size > 2 || source_word_at(at + size).size == 0)
                return true;
    }
    return false;
}

/* Macros and paths are the user's words, not the names of options. */
static bool has_option(const struct rtc_program *program, const char *const *parts)
{
    STRING_LIST_FOREACH(&program->options, option)
    {
        option += strspn(option, " ");
        if (*option == '-' && !string_after(option, "-D") && !string_after(option, "-I") &&
            !string_after(option, "--define-macro") && !string_after(option, "--include-path") &&
            mentions(option, parts))
            return true;
    }
    return mentions(getenv("NVRTC_APPEND_FLAGS") ?: "", parts);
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
    compiler_start_key(program->build.compiler, &key);
    hash_buffer(&key, &program->source);
    hash_buffer(&key, &program->headers.bytes);
    hash_buffer(&key, &program->expressions.bytes);
    hash_buffer(&key, &program->options.bytes);
    hasher_add_string(&key, basename(name));
    hasher_add_u64(&key, directory_of(name).size > 0);

    if (has_option(program, path_options)) {
        CLEANUP(freep) char *working_directory = get_current_dir_name();
        if (!working_directory)
            return REASON_NO_DIRECTORY;
        hasher_add_string(&key, working_directory);
    } else {
        const char *reason = find_under(program, key);
        if (reason || program->build.lease || directory_fits(program))
            return reason;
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
    const char *reason = cached_unwatch(build);
    cached_report_built(build, status != NVRTC_SUCCESS ? REASON_FAILED : reason ?: store(program));

    cached_free(build);
    *build = (struct cached_build){ 0 };
    return status;
}

int nvrtc_compile_cached(struct rtc_program *program)
{
    struct cached_build *build = &program->build;
    build->compiler = nvrtc_identify(program->library);
    build->name = basename(buffer_string(&program->name));

    const char *reason = !build->compiler                      ? REASON_UNIDENTIFIED
                         : has_option(program, effect_options) ? REASON_SIDE_EFFECTS
                                                               : find(program);
    if (reason) {
        service_report_reason(EVENT_PASSED, NVRTC_DRIVER_NAME, reason);
        return rtc_program_compile_really(program);
    }
    if (build->lease)
        return compile_and_store(program);

    program->is_served = true;
    cached_report_hit(build);
    return NVRTC_SUCCESS;
}
