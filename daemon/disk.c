#include "daemon/disk.h"

#include "daemon/config.h"
#include "daemon/loop.h"

#include <pthread.h>
#include <utlist.h>

#define FIND_BATCH 32
#define WRITE_BATCH 1024
#define BULK_FINDS 8
#define BEHIND_BYTES (32 * MIB)
#define STUCK_US (10 * US_PER_S)

struct lane {
    void (*work)(struct disk_task *batch);
    size_t batch_size;
    struct disk_task *waiting;
    struct disk_task *running;
    uint64_t started_us;
    uint32_t last_uid;
    uv_work_t request;
    struct deferred start;
};

struct store *the_store;
struct bundles *the_bundles;

static void (*report_removal)(uint32_t uid, const struct digest *key);
static pthread_mutex_t removals_lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY(struct store_removal) removals;
static size_t unwritten_bytes;

static void note_removals(const struct store_removal *list, size_t count)
{
    pthread_mutex_lock(&removals_lock);
    for (size_t i = 0; i < count; i++)
        ARRAY_ADD(&removals, list[i]);
    pthread_mutex_unlock(&removals_lock);
}

static void report_removals(void)
{
    pthread_mutex_lock(&removals_lock);
    CLEANUP(array_free) __typeof__(removals) taken = removals;
    removals = (__typeof__(removals)){ 0 };
    pthread_mutex_unlock(&removals_lock);

    for (size_t i = 0; i < taken.count; i++)
        report_removal(taken.items[i].uid, &taken.items[i].key);
}

static void run_batch(uv_work_t *request)
{
    struct lane *lane = CONTAINER_OF(request, struct lane, request);
    lane->work(lane->running);
}

static void finish_batch(uv_work_t *request, UNUSED int status)
{
    struct lane *lane = CONTAINER_OF(request, struct lane, request);
    struct disk_task *batch = MOVE(lane->running);
    lane->start.run(&lane->start);

    report_removals();
    struct disk_task *task, *next;
    DL_FOREACH_SAFE (batch, task, next) {
        unwritten_bytes -= task->bytes;
        task->done(task);
    }
}

/* In a lane that works on one task at a time, users take turns. */
static struct disk_task *take_next(struct lane *lane)
{
    struct disk_task *chosen = lane->waiting;
    for (struct disk_task *task = chosen->next; task && lane->batch_size == 1; task = task->next)
        if (chosen->uid == lane->last_uid && task->uid != lane->last_uid)
            chosen = task;
    lane->last_uid = chosen->uid;
    DL_DELETE(lane->waiting, chosen); /* NOLINT(clang-analyzer-core.NullDereference) */
    return chosen;
}

static void start_batch(struct deferred *start)
{
    struct lane *lane = CONTAINER_OF(start, struct lane, start);
    if (lane->running || !lane->waiting)
        return;

    for (size_t i = 0; i < lane->batch_size && lane->waiting; i++) {
        struct disk_task *task = take_next(lane);
        DL_APPEND(lane->running, task);
    }
    lane->started_us = now_us();
    uv_queue_work(uv_default_loop(), &lane->request, run_batch, finish_batch);
}

static void enqueue(struct lane *lane, struct disk_task *task)
{
    DL_APPEND(lane->waiting, task);
    loop_defer(&lane->start);
}

static void find_all(struct disk_task *batch)
{
    struct store_query *queries[FIND_BATCH] = { 0 };
    size_t count = 0;
    struct disk_task *task;
    DL_FOREACH (batch, task)
        queries[count++] = task->query;
    store_find(the_store, queries, count);
    bundles_find(the_bundles, queries, count);
    DL_FOREACH (batch, task)
        task->in_bulk = count >= BULK_FINDS;
}

/* Neighbouring tasks' changes share a transaction. A task that has no changes runs only after all
 * the changes before it have been made. */
static void write_all(struct disk_task *batch)
{
    struct store_change *changes[WRITE_BATCH];
    size_t count = 0;
    struct disk_task *task;
    DL_FOREACH (batch, task) {
        if (task->change_count == 0 && count > 0) {
            store_apply(the_store, changes, count);
            count = 0;
        }
        if (task->work)
            task->work(task);
        for (size_t i = 0; i < task->change_count; i++) {
            changes[count++] = &task->changes[i];
            if (count == WRITE_BATCH) {
                store_apply(the_store, changes, count);
                count = 0;
            }
        }
    }
    if (count > 0)
        store_apply(the_store, changes, count);
}

static void work_alone(struct disk_task *task)
{
    task->work(task);
}

static struct lane finds = { find_all, FIND_BATCH, .start.run = start_batch };
static struct lane writes = { write_all, WRITE_BATCH, .start.run = start_batch };
static struct lane loads = { work_alone, 1, .start.run = start_batch };
static struct lane administration = { work_alone, 1, .start.run = start_batch };

void disk_find(struct disk_task *task)
{
    enqueue(&finds, task);
}

void disk_load(struct disk_task *task)
{
    enqueue(&loads, task);
}

void disk_write(struct disk_task *task)
{
    unwritten_bytes += task->bytes;
    enqueue(&writes, task);
}

bool disk_is_behind(void)
{
    return unwritten_bytes > BEHIND_BYTES;
}

struct barrier {
    struct disk_task task;
    struct disk_task *then;
};

static void pass_barrier(struct disk_task *task)
{
    struct barrier *barrier = CONTAINER_OF(task, struct barrier, task);
    enqueue(&administration, barrier->then);
    free(barrier);
}

void disk_administer(struct disk_task *task)
{
    struct barrier *barrier = NEW(struct barrier);
    *barrier = (struct barrier){ .task.done = pass_barrier, .then = task };
    disk_write(&barrier->task);
}

static bool is_idle(const struct lane *lane)
{
    return !lane->running && !lane->waiting;
}

bool disk_is_idle(void)
{
    return is_idle(&finds) && is_idle(&loads) && is_idle(&writes) && is_idle(&administration);
}

static bool is_stuck(const struct lane *lane)
{
    return lane->running && now_us() - lane->started_us > STUCK_US;
}

bool disk_is_stuck(void)
{
    return is_stuck(&finds) || is_stuck(&loads);
}

int disk_open(void (*on_removed)(uint32_t uid, const struct digest *key))
{
    report_removal = on_removed;
    struct store_options options = {
        .directory = config.cache_dir,
        .max_bytes = config.max_bytes,
        .on_removed = note_removals,
    };
    return store_open(&options, &the_store)
               ?: bundles_open(config.bundles.paths, config.bundles.count, &the_bundles);
}

void disk_close(void)
{
    store_close(MOVE(the_store));
    bundles_close(MOVE(the_bundles));
    array_free(&removals);
}
