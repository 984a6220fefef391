/* Work-items run on fibers. A fiber takes the next work-item each time one finishes, so a kernel
 * without barriers needs one stack and no switches; a new fiber starts only when all the others
 * wait. */
#include "client/launch/work_group.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

#include "client/launch/fiber.h"
#include "client/launch/guarded.h"
#include "proto/base/base.h"

#define FRAMES_SHOWN 32

enum item_state { ITEM_FINISHED, ITEM_READY, ITEM_AT_BARRIER, ITEM_AT_EXCHANGE };

struct runner {
    struct host_context context; /* first: the kernel's callbacks find the runner from it */
    struct work_group *group;
    struct fiber *fiber;
    uint32_t item;
    uint32_t site;
    uint32_t value;
    struct host_exchange exchange;
};

struct item {
    enum item_state state;
    struct runner *runner;
};

struct fault {
    const struct runner *runner;
    const char *assertion;
    struct host_site site;
    int signal;
    void *address;
};

struct work_group {
    const struct work_group_plan *plan;
    struct host_context context;
    uint32_t size;
    uint32_t started;
    struct item *items;
    struct runner *runners;
    struct fault fault;
};

/* This lets a signal handler find the work-item that it interrupted. */
static __thread struct runner *running;

static void suspend(struct runner *runner, enum item_state state)
{
    runner->group->items[runner->item].state = state;
    fiber_yield(runner->fiber);
}

static void on_barrier(struct host_context *context)
{
    suspend((struct runner *)context, ITEM_AT_BARRIER);
}

static const struct host_exchange *on_exchange(struct host_context *context, uint32_t site,
                                               uint32_t value)
{
    struct runner *runner = (struct runner *)context;
    runner->site = site;
    runner->value = value;
    suspend(runner, ITEM_AT_EXCHANGE);
    return &runner->exchange;
}

static void fail(struct runner *runner, struct fault fault)
{
    runner->group->fault = fault;
    runner->group->fault.runner = runner;
    fiber_yield(runner->fiber);
}

static void on_trap(struct host_context *context, const char *assertion,
                    const struct host_site *site)
{
    fail((struct runner *)context,
         site ? (struct fault){ .assertion = assertion, .site = *site } : (struct fault){ 0 });
}

void work_group_fault(const siginfo_t *signal)
{
    if (running)
        fail(running, (struct fault){ .signal = signal->si_signo, .address = signal->si_addr });
}

static void run_next_item(struct runner *runner)
{
    struct work_group *group = runner->group;
    const uint32_t *size = group->context.local_size;
    uint32_t item = runner->item = group->started++;

    runner->context = group->context;
    runner->context.local_id[0] = item % size[0];
    runner->context.local_id[1] = item / size[0] % size[1];
    runner->context.local_id[2] = item / size[0] / size[1];
    group->items[item].runner = runner;
    group->plan->kernel(group->plan->arguments, &runner->context);
    group->items[item].state = ITEM_FINISHED;
}

static void run_items(void *argument)
{
    struct runner *runner = argument;
    for (;;) {
        while (runner->group->started < runner->group->size)
            run_next_item(runner);
        fiber_yield(runner->fiber);
    }
}

static int resume(struct runner *runner)
{
    running = runner;
    fiber_resume(runner->fiber);
    running = NULL;
    return runner->group->fault.runner ? -EFAULT : 0;
}

static int start_items(struct work_group *group)
{
    group->started = 0;
    for (struct runner *runner = group->runners; group->started < group->size; runner++) {
        runner->group = group;
        if (!runner->fiber)
            runner->fiber = fiber_new(group->plan->stack_size, run_items, runner);
        int r = runner->fiber ? resume(runner) : -ENOMEM;
        if (r < 0)
            return r;
    }
    return 0;
}

/* Makes ready the lanes of one subgroup that wait at its smallest site. */
static bool release_exchange(struct item *lanes, uint32_t count)
{
    uint32_t site = UINT32_MAX;
    for (uint32_t i = 0; i < count; i++)
        if (lanes[i].state == ITEM_AT_EXCHANGE && lanes[i].runner->site < site)
            site = lanes[i].runner->site;

    struct host_exchange exchange = { 0 };
    for (uint32_t i = 0; i < count; i++) {
        if (lanes[i].state == ITEM_AT_EXCHANGE && lanes[i].runner->site == site) {
            exchange.active |= 1u << i;
            exchange.values[i] = lanes[i].runner->value;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        if (exchange.active & 1u << i) {
            lanes[i].runner->exchange = exchange;
            lanes[i].state = ITEM_READY;
        }
    }
    return exchange.active != 0;
}

/* Is called when every work-item waits or has finished. Returns whether any could be made ready. */
static bool release_items(struct work_group *group)
{
    bool released = false;
    for (uint32_t first = 0; first < group->size; first += HOST_SUBGROUP_SIZE) {
        uint32_t left = group->size - first;
        released |= release_exchange(&group->items[first],
                                     left < HOST_SUBGROUP_SIZE ? left : HOST_SUBGROUP_SIZE);
    }
    if (released)
        return true;

    for (uint32_t i = 0; i < group->size; i++) {
        if (group->items[i].state == ITEM_AT_BARRIER) {
            group->items[i].state = ITEM_READY;
            released = true;
        }
    }
    return released;
}

int work_group_run(struct work_group *group, uint64_t index)
{
    const uint64_t *count = group->context.group_count;
    group->context.group_id[0] = index % count[0];
    group->context.group_id[1] = index / count[0] % count[1];
    group->context.group_id[2] = index / count[0] / count[1];

    int r = start_items(group);
    while (r == 0 && release_items(group))
        for (uint32_t i = 0; r == 0 && i < group->size; i++)
            if (group->items[i].state == ITEM_READY)
                r = resume(group->items[i].runner);
    return r;
}

/* The size is in whole pages, since a variable may ask for any alignment. */
static size_t static_local_size(const struct work_group_plan *plan)
{
    return ALIGN_UP(plan->static_local_size, 4 * KIB);
}

static enum host_space on_space_of(struct host_context *context, const void *pointer)
{
    const struct runner *runner = (struct runner *)context;
    const struct work_group_plan *plan = runner->group->plan;
    if ((uintptr_t)pointer - (uintptr_t)context->static_local < plan->static_local_size ||
        (uintptr_t)pointer - (uintptr_t)context->dynamic_local < plan->dynamic_local_size)
        return HOST_LOCAL;
    return fiber_holds(runner->fiber, pointer, 1) ? HOST_PRIVATE : HOST_GLOBAL;
}

struct work_group *work_group_new(const struct work_group_plan *plan)
{
    struct work_group *group = calloc(1, sizeof(*group));
    if (!group)
        return NULL;

    const uint32_t *size = plan->context.local_size;
    group->plan = plan;
    group->size = size[0] * size[1] * size[2];
    group->items = calloc(group->size, sizeof(*group->items));
    group->runners = calloc(group->size, sizeof(*group->runners));
    group->context = plan->context;
    group->context.static_local = guarded_new(static_local_size(plan));
    group->context.dynamic_local = guarded_new(plan->dynamic_local_size);
    group->context.barrier = on_barrier;
    group->context.exchange = on_exchange;
    group->context.trap = on_trap;
    group->context.space_of = on_space_of;
    if (group->items && group->runners && group->context.static_local &&
        group->context.dynamic_local)
        return group;

    work_group_free(group);
    return NULL;
}

void work_group_free(struct work_group *group)
{
    if (!group)
        return;
    for (uint32_t i = 0; group->runners && i < group->size; i++)
        fiber_free(group->runners[i].fiber);
    guarded_free(group->context.static_local, static_local_size(group->plan));
    guarded_free(group->context.dynamic_local, group->plan->dynamic_local_size);
    free(group->runners);
    free(group->items);
    free(group);
}

static void print_cause(FILE *out, const struct fault *fault)
{
    if (fault->assertion)
        fprintf(out, "assertion `%s' failed at %s:%" PRIu32, fault->assertion, fault->site.file,
                fault->site.line);
    else if (fault->signal == SIGSEGV || fault->signal == SIGBUS)
        fprintf(out, "invalid memory access (address %#" PRIxPTR ")", (uintptr_t)fault->address);
    else if (fault->signal)
        fprintf(out, "%s", strsignal(fault->signal));
    else
        fprintf(out, "trap");
}

static void print_position(FILE *out, const struct host_context *context)
{
    fprintf(out, "work-item (");
    for (uint32_t i = 0; i < context->dimensions; i++)
        fprintf(out, "%s%" PRIu64, i ? ", " : "",
                context->global_offset[i] + context->group_id[i] * context->local_size[i] +
                    context->local_id[i]);
    fprintf(out, ") of group (");
    for (uint32_t i = 0; i < context->dimensions; i++)
        fprintf(out, "%s%" PRIu64, i ? ", " : "", context->group_id[i]);
    fprintf(out, ")");
}

/* The frames lie on the stack of a kernel that has just gone wrong, and may be overwritten. */
static void print_frames(FILE *out, const struct runner *runner)
{
    const struct host_frame *frame = runner->context.frame;
    for (unsigned shown = 0; frame; frame = frame->caller, shown++) {
        Dl_info object;
        if (shown == FRAMES_SHOWN || !fiber_holds(runner->fiber, frame, sizeof(*frame)) ||
            !dladdr(frame->site, &object)) {
            fprintf(out, "\n  ...");
            return;
        }
        fprintf(out, "\n  in %s", frame->site->function);
        if (frame->site->line > 0)
            fprintf(out, " at %s:%" PRIu32, frame->site->file, frame->site->line);
    }
}

char *work_group_describe_fault(const struct work_group *group, const char *kernel_name)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;

    print_cause(out, &group->fault);
    fprintf(out, " in kernel %s, ", kernel_name);
    print_position(out, &group->fault.runner->context);
    print_frames(out, group->fault.runner);
    fclose(out);
    return text;
}
