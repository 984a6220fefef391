#include "client/dropin/rtc/clock.h"

#include "client/dropin/rtc/arguments.h"

struct copy {
    const struct rtc_program *original;
    uintptr_t handle;
};

static bool compile(void *context)
{
    struct copy *copy = context;
    for (const struct rtc_call *call = copy->original->first; call; call = call->next)
        if (arguments_replay(call, &copy->handle) != RTC_SUCCESS)
            return false;
    return true;
}

/* A use of the false time is an error, unless # has made a string of it. That changes the outputs.
 */
bool clock_was_unused(struct watch *watch)
{
    const struct rtc_program *program = CONTAINER_OF(watch, struct rtc_call, build.watch)->program;
    struct copy copy = { .original = program };
    struct outputs real, probed;
    CLEANUP(arena_free) struct arena arena = { 0 };
    bool same = watch_with_false_time(compile, &copy) &&
                outputs_collect(program, program->handle, &arena, &real) == 0 &&
                outputs_collect(program, copy.handle, &arena, &probed) == 0 &&
                real.count == probed.count;
    for (size_t i = 0; same && i < real.count; i++)
        same = span_equal(real.items[i].data, probed.items[i].data);
    if (copy.handle)
        RTC_CALL(program->library, "nvrtcDestroyProgram", (uintptr_t)&copy.handle);
    return same;
}
