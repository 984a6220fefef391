#include "client/dropin/rtc/clock.h"

#include "client/dropin/rtc/program.h"

static bool compile(void *copy)
{
    return rtc_program_compile_really(copy) == NVRTC_SUCCESS;
}

/* Gives @copy a real program of its own, made from the same inputs. */
static bool create_again(struct rtc_program *copy, struct arena *arena)
{
    size_t count = copy->headers.count / 2, index = 0;
    const char **strings = ARENA_NEW(arena, const char *, 2 * count + 1);
    if (!strings)
        return false;
    STRING_LIST_FOREACH(&copy->headers, text)
    {
        strings[index / 2 + (index % 2 ? count : 0)] = text;
        index++;
    }
    return NVRTC_CALL(copy->library, "nvrtcCreateProgram", (uintptr_t)&copy->handle,
                      (uintptr_t)buffer_string(&copy->source), (uintptr_t)copy->name.data, count,
                      (uintptr_t)(strings + count), (uintptr_t)strings) == NVRTC_SUCCESS;
}

/* A use of the false time is an error, unless # has made a string of it. That changes the outputs.
 */
bool clock_was_unused(struct watch *watch)
{
    struct rtc_program *program = CONTAINER_OF(watch, struct rtc_program, build.watch);
    struct rtc_program copy = *program;
    struct outputs real, probed;
    CLEANUP(arena_free) struct arena arena = { 0 };
    if (!create_again(&copy, &arena))
        return false;

    STRING_LIST_FOREACH(&copy.expressions, expression)
    NVRTC_CALL(copy.library, "nvrtcAddNameExpression", copy.handle, (uintptr_t)expression);
    bool same = watch_with_false_time(compile, &copy) &&
                outputs_collect(program, &arena, &real) == 0 &&
                outputs_collect(&copy, &arena, &probed) == 0 && real.count == probed.count;
    for (size_t i = 0; same && i < real.count; i++)
        same = span_equal(real.items[i].data, probed.items[i].data);
    NVRTC_CALL(copy.library, "nvrtcDestroyProgram", (uintptr_t)&copy.handle);
    return same;
}
