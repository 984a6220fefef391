/* The largest units go first, so that the threads end together. Only one thread at a time can cut
 * units out of the program, so the others are given theirs before it turns to the rest. */
#include "daemon/compiler/agenda.h"

#include "daemon/compiler/parallel.h"
#include "daemon/compiler/parts.h"
#include "daemon/compiler/registry.h"

#include <pthread.h>
#include <sys/param.h>
#include <uthash.h>

/* An estimate need not follow calls further, and the stack could not. */
#define MAX_CALL_DEPTH 64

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
};

struct agenda {
    struct job *job;
    const struct split *split;
    struct unit *units;
    struct item *items;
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

static void do_item(void *context, size_t position)
{
    struct agenda *agenda = context;
    if (position == agenda->split->unit_count) {
        registry_anticipate();
        return;
    }
    if (position >= agenda->early_count) {
        pthread_mutex_lock(&agenda->lock);
        if (position >= agenda->ready_count)
            make_ready(agenda, agenda->split->unit_count);
        pthread_mutex_unlock(&agenda->lock);
    }
    struct unit *unit = &agenda->units[agenda->items[position].index];
    if (!unit->was_stored)
        unit_compile(agenda->job, unit);
}

void agenda_run(struct job *job, const struct split *split, struct unit *units)
{
    struct agenda agenda = {
        .job = job,
        .split = split,
        .units = units,
        .items = list_items(job, split),
        .early_count = MIN(MAX(job->threads, 1) - 1, split->unit_count),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    make_ready(&agenda, agenda.early_count);

    /* A core with no unit gets ready for the next job, which may come the moment this one ends. */
    bool has_spare_core =
        job->threads > split->unit_count && !units[agenda.items[0].index].was_stored;
    parallel_for(split->unit_count + has_spare_core, job->threads, do_item, &agenda);
}
