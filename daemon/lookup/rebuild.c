#include "daemon/lookup/rebuild.h"

#include "daemon/config.h"
#include "daemon/disk.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/server/housekeeping.h"
#include "proto/base/log.h"
#include "proto/format/recorded.h"

#define NOTE "rebuilt"

/* An upgrade replaces its files one after another, and clients may be waiting to start. */
#define START_DELAY_US (1 * US_PER_S)
#define BUSY_DELAY_US (200 * US_PER_MS)

static struct {
    bool wanted; /* the list must be made again */
    bool busy;   /* with the disk, or with a job */
    bool stopped;
    uv_timer_t timer;
    struct disk_task task;

    struct identities identities;
    struct arena list_arena;
    struct entry_list list;
    size_t next;

    struct arena entry_arena;
    struct entry_list loaded;
    struct rebuild job;
} state;

static void step(uv_timer_t *timer);

static void step_after(uint64_t delay_us)
{
    state.busy = false;
    if (!state.stopped)
        loop_start_timer(&state.timer, step, delay_us, 0);
}

static struct span identities_span(void)
{
    return span_of(state.identities.digests, state.identities.count * sizeof(struct digest));
}

static void make_list(UNUSED struct disk_task *task)
{
    struct span done;
    if (store_get_note(the_store, NOTE, &state.list_arena, &done) == 0 &&
        span_equal(done, identities_span()))
        return;
    if (store_list_outdated(the_store, state.identities.digests, state.identities.count,
                            config.rebuild, &state.list_arena, &state.list) < 0)
        state.list.count = 0;
    else if (state.list.count == 0)
        store_set_note(the_store, NOTE, identities_span());
}

static void list_made(UNUSED struct disk_task *task)
{
    if (state.list.count > 0)
        log_info("rebuilding %zu recent entries for the new toolchain", state.list.count);
    step_after(0);
}

static void load_entry(UNUSED struct disk_task *task)
{
    const struct entry *wanted = &state.list.entries[state.next++];
    struct digest_text key = digest_format(&wanted->key);
    struct entry_filter filter = { .uid = wanted->uid,
                                   .key_prefix = key.text,
                                   .after = wanted->id - 1 };
    if (store_list(the_store, &filter, DETAIL_INPUTS, &state.entry_arena, &state.loaded) < 0 ||
        state.loaded.count == 0 || state.loaded.entries[0].id != wanted->id)
        state.loaded.count = 0;

    /* Trying each once is enough: one that crashes the new compiler must not do so at every start.
     */
    if (state.next == state.list.count)
        store_set_note(the_store, NOTE, identities_span());
}

static void job_ended(void)
{
    input_unref(MOVE(state.job.input));
    arena_free(&state.entry_arena);
    housekeeping_note_activity();
    step_after(0);
}

static void entry_loaded(UNUSED struct disk_task *task)
{
    if (state.loaded.count == 0 || state.stopped) {
        job_ended();
        return;
    }

    const struct entry *entry = &state.loaded.entries[0];
    struct user *user = user_get(entry->uid);
    CLEANUP(key_state_unrefp) struct key_state *key_state = key_state_get(user, &entry->key);
    const char *problem;
    state.job = (struct rebuild){ .files = recorded_files_new(&entry->files, &state.entry_arena),
                                  .ended = job_ended };
    if (key_state->job || !state.job.files ||
        input_new(user, entry->request, &state.job.input, &problem) < 0)
        job_ended();
    else
        job_start_rebuild(key_state, &state.job);
}

static void use_disk(void (*work)(struct disk_task *), void (*done)(struct disk_task *))
{
    state.busy = true;
    state.task = (struct disk_task){ .work = work, .done = done, .uid = UID_ALL };
    disk_administer(&state.task);
}

static void step(UNUSED uv_timer_t *timer)
{
    if (state.wanted || state.next == state.list.count) {
        arena_free(&state.list_arena);
        state.list = (struct entry_list){ 0 };
        state.next = 0;
    }

    if (state.wanted) {
        state.wanted = false;
        state.identities = toolchain_identities();
        if (state.identities.count > 0)
            use_disk(make_list, list_made);
    } else if (state.list.count > 0 && all_jobs) {
        step_after(BUSY_DELAY_US);
    } else if (state.list.count > 0) {
        use_disk(load_entry, entry_loaded);
    }
}

void rebuild_start(void)
{
    state.wanted = config.rebuild > 0;
    if (!state.busy && state.wanted)
        step_after(START_DELAY_US);
}

void rebuild_stop(void)
{
    state.stopped = true;
    loop_stop_timer(&state.timer);
}

bool rebuild_is_pending(void)
{
    return state.busy || state.list.count > 0;
}
