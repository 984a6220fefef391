/* The largest units go first, so that the threads end together. Only one thread at a time can cut
 * units out of the program, so the others are given theirs before it turns to the rest.
 *
 * The optimizer and the code generator each fill a core's cache with their own code. So the units
 * that wait for a core are optimized a few at a time, and then emitted. */
#include "daemon/compiler/codegen/unit_schedule.h"

#include "daemon/compiler/codegen/parallel.h"
#include "daemon/compiler/codegen/unit_cache.h"
#include "daemon/compiler/pipeline/registry.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/param.h>
#include <uthash.h>

/* An estimate need not follow calls further, and the stack could not. */
#define MAX_CALL_DEPTH 64

#define UNITS_AT_A_TIME 8

struct function_size {
    LLVMValueRef function;
    double instructions;
    UT_hash_handle hh;
};

/* With every call inlined, as most will be; a call of a function that is being counted adds 0. */
static double estimate(struct arena *arena, struct function_size **known, LLVMValueRef function,
                       unsigned depth)
{
    struct function_size *size = NULL;
    HASH_FIND_PTR(*known, &function, size);
    if (size || depth > MAX_CALL_DEPTH)
        return size ? size->instructions : 0;
    size = ARENA_NEW(arena, struct function_size, 1);
    size->function = function;
    HASH_ADD_PTR(*known, function, size);

    double sum = 0;
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            LLVMValueRef callee =
                LLVMIsACallInst(instruction) ? LLVMGetCalledValue(instruction) : NULL;
            sum += 1 + (LLVMIsAFunction(callee) ? estimate(arena, known, callee, depth + 1) : 0);
        }
    }
    return size->instructions = sum;
}

struct item {
    size_t index;
    double size;
    sem_t optimized;
};

enum step { OPTIMIZE = 1, EMIT = 2, ANTICIPATE = 4 };

struct task {
    unsigned steps;
    size_t item;
};

struct agenda {
    struct job *job;
    const struct split *split;
    struct unit *units;
    struct item *items;
    struct task *tasks;
    size_t task_count;
    size_t early_count;
    pthread_mutex_t lock; /* on what follows, the program, the job's arena and the uplink */
    size_t ready_count;
};

static int larger_first(const void *a, const void *b)
{
    double a_size = ((const struct item *)a)->size, b_size = ((const struct item *)b)->size;
    return (a_size < b_size) - (a_size > b_size);
}

static struct item *list_items(struct job *job, const struct split *split)
{
    struct item *items = ARENA_NEW(&job->arena, struct item, split->unit_count);
    struct function_size *known = NULL;
    for (size_t i = 0; i < split->unit_count; i++) {
        items[i].index = i;
        if (split->is_cut && i < split->function_count)
            items[i].size = estimate(&job->arena, &known, split->functions[i], 0);
    }
    HASH_CLEAR(hh, known);
    qsort(items, split->unit_count, sizeof(*items), larger_first);
    for (size_t i = 0; i < split->unit_count; i++)
        sem_init(&items[i].optimized, false, 0);
    return items;
}

static void make_ready(struct agenda *agenda, size_t up_to)
{
    size_t count = 0;
    struct unit **units =
        ARENA_NEW(&agenda->job->arena, struct unit *, up_to - agenda->ready_count);
    for (; agenda->ready_count < up_to; count++) {
        size_t index = agenda->items[agenda->ready_count++].index;
        units[count] = &agenda->units[index];
        units[count]->bitcode = split_unit(agenda->split, index);
    }
    parts_fetch_units(agenda->job, units, count);
}

static void add_tasks(struct agenda *agenda, unsigned steps, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        agenda->tasks[agenda->task_count++] = (struct task){ steps, i };
}

static void list_tasks(struct agenda *agenda)
{
    const struct job *job = agenda->job;
    size_t count = agenda->split->unit_count;
    size_t whole = count > job->threads ? agenda->early_count : count;
    add_tasks(agenda, OPTIMIZE | EMIT, 0, whole);
    for (size_t first = whole; first < count; first += UNITS_AT_A_TIME) {
        add_tasks(agenda, OPTIMIZE, first, MIN(first + UNITS_AT_A_TIME, count));
        add_tasks(agenda, EMIT, first, MIN(first + UNITS_AT_A_TIME, count));
    }

    /* A core with no unit gets ready for the next job, which may come the moment this one ends. */
    if (job->threads > count && !agenda->units[agenda->items[0].index].was_stored)
        add_tasks(agenda, ANTICIPATE, 0, 1);
}

static void do_task(void *context, size_t position)
{
    struct agenda *agenda = context;
    struct task task = agenda->tasks[position];
    struct item *item = &agenda->items[task.item];
    struct unit *unit = &agenda->units[item->index];
    if (task.item >= agenda->early_count) {
        pthread_mutex_lock(&agenda->lock);
        if (task.item >= agenda->ready_count)
            make_ready(agenda, agenda->split->unit_count);
        pthread_mutex_unlock(&agenda->lock);
    }

    if (task.steps & OPTIMIZE && !unit->was_stored) {
        unit_optimize(agenda->job, unit);
        sem_post(&item->optimized);
    }
    if (task.steps & EMIT && !unit->was_stored) {
        TEMP_FAILURE_RETRY(sem_wait(&item->optimized));
        unit_emit(agenda->job, unit);
    }
    if (task.steps & ANTICIPATE)
        registry_anticipate();
}

void agenda_run(struct job *job, const struct split *split, struct unit *units)
{
    struct agenda agenda = {
        .job = job,
        .split = split,
        .units = units,
        .items = list_items(job, split),
        .tasks = ARENA_NEW(&job->arena, struct task, 2 * split->unit_count),
        .early_count = MIN(MAX(job->threads, 1) - 1, split->unit_count),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    make_ready(&agenda, agenda.early_count);
    list_tasks(&agenda);
    parallel_for(agenda.task_count, job->threads, do_task, &agenda);
}
