#include "client/dropin/rtc/program.h"

#include "client/dropin/core/lock.h"

#define NVRTC_ERROR_OUT_OF_MEMORY 1

static struct rtc_program *programs;
DEFINE_LOCK(programs)

void string_list_add(struct string_list *list, const char *text)
{
    buffer_add(&list->bytes, text, strlen(text) + 1);
    list->count++;
}

static struct rtc_program *find(uintptr_t handle)
{
    struct rtc_program *program;
    lock_programs();
    HASH_FIND(hh, programs, &handle, sizeof(handle), program);
    unlock_programs();
    return program;
}

struct rtc_program *rtc_program_find(const struct redirected_library *library, uintptr_t handle)
{
    struct rtc_program *program = find(handle);
    return program && program->library == library ? program : NULL;
}

void rtc_program_remove(struct rtc_program *program)
{
    if (!program)
        return;

    lock_programs();
    HASH_DEL(programs, program);
    unlock_programs();
    cached_free(&program->build);
    buffer_free(&program->name);
    buffer_free(&program->source);
    buffer_free(&program->headers.bytes);
    buffer_free(&program->expressions.bytes);
    buffer_free(&program->options.bytes);
    free(program);
}

struct rtc_program *rtc_program_add(struct redirected_library *library, uintptr_t handle)
{
    /* A program that was never destroyed may have gone with its library. */
    rtc_program_remove(find(handle));

    CLEANUP(freep) struct rtc_program *program = calloc(1, sizeof(*program));
    if (!program)
        return NULL;
    program->handle = handle;
    program->library = library;

    lock_programs();
    HASH_ADD(hh, programs, handle, sizeof(handle), program);
    unlock_programs();
    return HASH_WAS_ADDED(program) ? MOVE(program) : NULL;
}

bool rtc_program_is_incomplete(const struct rtc_program *program)
{
    return program->name.failed || program->source.failed || program->headers.bytes.failed ||
           program->expressions.bytes.failed || program->options.bytes.failed;
}

int rtc_program_compile_really(struct rtc_program *program)
{
    CLEANUP(freep) const char **options = calloc(program->options.count + 1, sizeof(*options));
    if (!options)
        return NVRTC_ERROR_OUT_OF_MEMORY;

    size_t count = 0;
    STRING_LIST_FOREACH(&program->options, option)
    options[count++] = option;
    program->is_served = false;
    return NVRTC_CALL(program->library, "nvrtcCompileProgram", program->handle, count,
                      (uintptr_t)options);
}
