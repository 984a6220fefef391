/* The largest units go first, so that the threads end together. Only one thread at a time can cut
 * units out of the program, so the others are given theirs before it turns to the rest.
 *
 * The optimizer and the code generator each fill a core's cache with their own code. So the units
 * that wait for a core are optimized a few at a time, and then emitted. */
#include "daemon/compiler/codegen/unit_schedule.h"

#include "daemon/compiler/codegen/parallel.h"
#include "daemon/compiler/codegen/unit_cache.h"
#include "daemon/compiler/ir/inlined_size.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/param.h>

#define UNITS_AT_A_TIME 8

struct item {
    size_t index;
    double size;
    sem_t optimized;
};

enum step { OPTIMIZE = 1, EMIT = 2 };

struct task {
    unsigned steps;
    size_t item;
};

struct schedule {
    struct compilation *comp;
    const struct split *split;
    struct unit *units;
    struct item *items;
    struct task *tasks;
    size_t task_count;
    size_t early_count;
    pthread_mutex_t lock; /* on what follows, the program, the compilation's arena and the uplink */
    size_t ready_count;
};

static int larger_first(const void *a, const void *b)
{
    double a_size = ((const struct item *)a)->size, b_size = ((const struct item *)b)->size;
    return (a_size < b_size) - (a_size > b_size);
}

static struct item *list_items(struct compilation *comp, const struct split *split)
{
    struct item *items = ARENA_NEW(&comp->arena, struct item, split->unit_count);
    CLEANUP(size_counter_free) struct size_counter counter = { 0 };
    for (size_t i = 0; i < split->unit_count; i++) {
        items[i].index = i;
        if (split->is_cut && i < split->function_count)
            items[i].size = inlined_size(&counter, split->functions[i]);
    }
    qsort(items, split->unit_count, sizeof(*items), larger_first);
    for (size_t i = 0; i < split->unit_count; i++)
        sem_init(&items[i].optimized, false, 0);
    return items;
}

static void make_ready(struct schedule *schedule, size_t up_to)
{
    size_t count = 0;
    struct unit **units =
        ARENA_NEW(&schedule->comp->arena, struct unit *, up_to - schedule->ready_count);
    for (; schedule->ready_count < up_to; count++) {
        size_t index = schedule->items[schedule->ready_count++].index;
        units[count] = &schedule->units[index];
        units[count]->bitcode = split_unit(schedule->split, index);
    }
    unit_cache_fetch_units(schedule->comp, units, count);
}

static void add_tasks(struct schedule *schedule, unsigned steps, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        schedule->tasks[schedule->task_count++] = (struct task){ steps, i };
}

static void list_tasks(struct schedule *schedule)
{
    const struct compilation *comp = schedule->comp;
    size_t count = schedule->split->unit_count;
    size_t whole = count > comp->threads ? schedule->early_count : count;
    add_tasks(schedule, OPTIMIZE | EMIT, 0, whole);
    for (size_t first = whole; first < count; first += UNITS_AT_A_TIME) {
        add_tasks(schedule, OPTIMIZE, first, MIN(first + UNITS_AT_A_TIME, count));
        add_tasks(schedule, EMIT, first, MIN(first + UNITS_AT_A_TIME, count));
    }
}

static void do_task(void *context, size_t position)
{
    struct schedule *schedule = context;
    struct task task = schedule->tasks[position];
    struct item *item = &schedule->items[task.item];
    struct unit *unit = &schedule->units[item->index];
    if (task.item >= schedule->early_count) {
        pthread_mutex_lock(&schedule->lock);
        if (task.item >= schedule->ready_count)
            make_ready(schedule, schedule->split->unit_count);
        pthread_mutex_unlock(&schedule->lock);
    }

    if (task.steps & OPTIMIZE && !unit->was_stored) {
        unit_optimize(schedule->comp, unit);
        sem_post(&item->optimized);
    }
    if (task.steps & EMIT && !unit->was_stored) {
        TEMP_FAILURE_RETRY(sem_wait(&item->optimized));
        unit_emit(schedule->comp, unit);
    }
}

void unit_schedule_run(struct compilation *comp, const struct split *split, struct unit *units)
{
    struct schedule schedule = {
        .comp = comp,
        .split = split,
        .units = units,
        .items = list_items(comp, split),
        .tasks = ARENA_NEW(&comp->arena, struct task, 2 * split->unit_count),
        .early_count = MIN(MAX(comp->threads, 1) - 1, split->unit_count),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    make_ready(&schedule, schedule.early_count);
    list_tasks(&schedule);
    parallel_for(schedule.task_count, comp->threads, do_task, &schedule);
}
