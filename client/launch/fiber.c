#include "client/launch/fiber.h"

#include <sanitizer/asan_interface.h>
#include <stdint.h>
#include <stdlib.h>
#include <ucontext.h>

#include "client/launch/guarded.h"

#define STACK_GRANULE ((size_t)64 << 10)

struct fiber {
    ucontext_t self;
    ucontext_t resumer;
    char *stack;
    size_t stack_size;
    void (*main)(void *argument);
    void *argument;
};

/* makecontext() passes only ints. */
static void enter(unsigned high, unsigned low)
{
    struct fiber *fiber = (struct fiber *)(uintptr_t)((uint64_t)high << 32 | low);
    fiber->main(fiber->argument);
}

static int prepare(struct fiber *fiber)
{
    if (getcontext(&fiber->self) < 0)
        return -1;

    uint64_t address = (uintptr_t)fiber;
    fiber->self.uc_stack = (stack_t){ .ss_sp = fiber->stack, .ss_size = fiber->stack_size };
    makecontext(&fiber->self, (void (*)(void))enter, 2, (unsigned)(address >> 32),
                (unsigned)address);
    return 0;
}

struct fiber *fiber_new(size_t stack_size, void (*main)(void *argument), void *argument)
{
    struct fiber *fiber = calloc(1, sizeof(*fiber));
    if (!fiber)
        return NULL;

    /* The size is rounded up to whole granules, so that the guard lies directly below the stack. */
    fiber->stack_size = (stack_size + STACK_GRANULE - 1) / STACK_GRANULE * STACK_GRANULE;
    fiber->stack = guarded_new(fiber->stack_size);
    fiber->main = main;
    fiber->argument = argument;
    if (fiber->stack && prepare(fiber) == 0)
        return fiber;

    fiber_free(fiber);
    return NULL;
}

void fiber_free(struct fiber *fiber)
{
    if (fiber && fiber->stack) {
        /* The fiber's last frames never returned, so ASan's marks would stay on memory that is
         * reused. */
        ASAN_UNPOISON_MEMORY_REGION(fiber->stack, fiber->stack_size);
        guarded_free(fiber->stack, fiber->stack_size);
    }
    free(fiber);
}

static void switch_context(ucontext_t *from, const ucontext_t *to)
{
#ifdef __SANITIZE_ADDRESS__ /* ASan prints a warning for swapcontext(). */
    volatile bool left = false;
    getcontext(from);
    if (!left) {
        left = true;
        setcontext(to);
    }
#else
    swapcontext(from, to);
#endif
}

void fiber_resume(struct fiber *fiber)
{
    switch_context(&fiber->resumer, &fiber->self);
}

void fiber_yield(struct fiber *fiber)
{
    switch_context(&fiber->self, &fiber->resumer);
}

bool fiber_holds(const struct fiber *fiber, const void *object, size_t size)
{
    return (uintptr_t)object - (uintptr_t)fiber->stack <= fiber->stack_size - size;
}
