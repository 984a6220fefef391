#include "client/dropin/rtc/program.h"

#include "client/dropin/core/lock.h"

static struct rtc_program *programs;
DEFINE_LOCK(programs)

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
    for (struct rtc_call *call = program->first; call; call = call->next) {
        cached_free(&call->build);
        buffer_free(&call->file);
    }
    arena_free(&program->arena);
    free(program);
}

struct rtc_program *rtc_program_add(const struct rtc_api *api, struct redirected_library *library,
                                    uintptr_t handle)
{
    /* A program that was never destroyed may have gone with its library. */
    rtc_program_remove(find(handle));

    CLEANUP(freep) struct rtc_program *program = malloc(sizeof(*program));
    if (!program)
        return NULL;
    *program = (struct rtc_program){ .handle = handle, .api = api, .library = library, .name = "" };
    hasher_init(&program->inputs);

    lock_programs();
    HASH_ADD(hh, programs, handle, sizeof(handle), program);
    unlock_programs();
    return HASH_WAS_ADDED(program) ? MOVE(program) : NULL;
}

size_t rtc_program_call_count(const struct rtc_program *program)
{
    size_t count = 0;
    for (const struct rtc_call *call = program->first; call; call = call->next)
        count++;
    return count;
}

int rtc_call_real(const struct redirected_library *library, const char *name,
                  const uintptr_t args[MAX_CALL_ARGS])
{
    for (size_t i = 0; i < library->call_count; i++)
        if (string_equal(library->calls[i].name, name))
            return (int)call_with(library->calls[i].real, args);
    return -ENOSYS;
}
