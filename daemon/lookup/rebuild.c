#include "daemon/lookup/rebuild.h"

#include "daemon/config.h"
#include "daemon/disk.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/lease.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/lookup/write_behind.h"
#include "daemon/loop.h"
#include "proto/base/log.h"
#include "proto/format/recorded.h"

#define NOTE "rebuilt"

/* Rebuilding starts after a delay, because an upgrade replaces its files one after another, and
 * because clients may be waiting to start. */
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
    struct recorded_files *files;
    struct key_state *key;
    struct job_waiter waiter;
    void (*on_progress)(void);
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

    /* Each entry is tried once, so that one which crashes the compiler does not at every start. */
    if (state.next == state.list.count)
        store_set_note(the_store, NOTE, identities_span());
}

static void entry_done(void)
{
    key_state_unref(MOVE(state.key));
    arena_free(&state.entry_arena);
    state.on_progress();
    step_after(0);
}

static bool is_stalled(UNUSED const struct job_waiter *waiter)
{
    return false;
}

static void ask_for_files(struct job_waiter *waiter, const struct lookup_message *lookup)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct file_list files;
    if (recorded_files_answer(state.files, lookup, &arena, &files) == 0) {
        job_take_files(waiter, &files);
    } else {
        job_leave(waiter);
        entry_done();
    }
}

static void on_made(UNUSED struct job_waiter *waiter, struct outcome *outcome, struct input *input,
                    struct inclusions *inclusions)
{
    if (inclusions)
        write_behind_add(state.key, outcome,
                         (struct write_behind_options){ .input = input, .inclusions = inclusions });
}

static void on_outcome(UNUSED struct job_waiter *waiter, UNUSED struct outcome *outcome,
                       UNUSED enum job_share share)
{
    entry_done();
}

static void on_refused(UNUSED struct job_waiter *waiter, UNUSED int code, UNUSED const char *text)
{
    entry_done();
}

static void entry_loaded(UNUSED struct disk_task *task)
{
    /* A rebuild has its source, answers at once and waits alone, so it needs no other handler. */
    static const struct job_handlers handlers = {
        .is_stalled = is_stalled,
        .ask_for_files = ask_for_files,
        .on_made = on_made,
        .on_outcome = on_outcome,
        .on_refused = on_refused,
    };

    if (state.loaded.count == 0 || state.stopped) {
        entry_done();
        return;
    }

    const struct entry *entry = &state.loaded.entries[0];
    state.key = key_state_get(user_get(entry->uid), &entry->key);
    state.files = recorded_files_new(&entry->files, &state.entry_arena);
    state.waiter = (struct job_waiter){ .handlers = &handlers,
                                        .target = entry->target,
                                        .priority = INT32_MIN };
    CLEANUP(input_unrefp) struct input *input = NULL;
    const char *problem;
    if (job_exists(&state.key->id) || !state.files ||
        input_new(state.key->user, entry->request, &input, &problem) < 0)
        entry_done();
    else
        job_join(&state.waiter, &state.key->id, JOB_BACKGROUND, input);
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
    } else if (state.list.count > 0 && !(jobs_are_idle() && leases_are_idle())) {
        step_after(BUSY_DELAY_US);
    } else if (state.list.count > 0) {
        use_disk(load_entry, entry_loaded);
    }
}

void rebuild_start(void (*on_progress)(void))
{
    state.on_progress = on_progress;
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
