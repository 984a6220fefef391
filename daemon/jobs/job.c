/* A job's states, and the events that move it. Only set_state() changes the state.
 *
 *     PARKED     a leader is chosen, and the source is not known     -> ASKING
 *                the source is known, and the leader has not stalled -> QUEUED
 *     ASKING     the leader leaves or stalls, and another takes over -> ASKING
 *                the source comes                                    -> QUEUED
 *     QUEUED     its turn comes                                      -> COMPILING
 *                its turn comes, but the leader has stalled          -> PARKED
 *     COMPILING  the worker asks for files                           -> READING
 *                the worker is lost, or is taken for another job     -> PARKED
 *     READING    the files come                                      -> COMPILING
 *                the leader leaves or stalls, and another takes over -> READING
 *                the files are over a limit or never come, or the
 *                worker is lost or taken                             -> PARKED
 *
 * A job ends from any state when its last waiter leaves, from QUEUED if there is no compiler, and
 * from the last two when its compile is finished or refused. */
#include "daemon/jobs/job.h"

#include "daemon/config.h"
#include "daemon/jobs/compile.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/loop.h"
#include "proto/base/log.h"

#include <utlist.h>

#define TICK_US (50 * US_PER_MS)
#define SUCCESSORS_TRIED 32

/* A compile starts again if its worker is killed from outside or the toolchain changes under it. */
#define MAX_RETRIES 4

/* A leader counts as stalled once it has owed a reply for this long. The time doubles whenever it
 * runs out, so that a file system that is slow for everyone still gets its files read. */
#define FIRST_PATIENCE_US (1 * US_PER_S)

/* Waiters compare their files with those of a job that is older than this. A few do so at each
 * tick, and each sends a limited amount. A file over that amount is compared only at the end. */
#define COMPARE_AFTER_US (100 * US_PER_MS)
#define COMPARED_WAITERS 8
#define COMPARED_BYTES (2 * MIB)

enum job_state { JOB_PARKED, JOB_ASKING, JOB_QUEUED, JOB_COMPILING, JOB_READING };

struct job {
    struct user_key id;
    enum job_kind kind;
    UT_hash_handle hh;   /* if it is the oldest that others can find for its key */
    struct job *younger; /* the next of those */
    struct job *prev, *next;

    enum job_state state;
    uint64_t started_us;
    uint64_t since_us; /* in this state, or with this leader */

    struct job_waiter *waiters;
    struct job_waiter *leader;
    uint64_t patience_us;

    struct input *input;
    struct claim claim;
    struct compile *compile; /* while it is compiling or reading */
    bool has_mixed_files;    /* not all of the compile's files came from the present leader */
    unsigned retries;
    bool avoids_shortcuts;
};

static struct job *all_jobs;
static struct job *jobs_by_key;
static uv_timer_t ticker;

static void start_queued(struct deferred *deferred);
static struct deferred starter = { .run = start_queued };

static void set_state(struct job *job, enum job_state state)
{
    job->state = state;
    job->since_us = now_us();
    if (state == JOB_PARKED) {
        scheduler_remove(&job->claim);
        compile_free(MOVE(job->compile));
        job->has_mixed_files = false;
        for (struct job_waiter *waiter = job->waiters; waiter; waiter = waiter->next)
            waiter->agreed = waiter->asked = 0;
    } else if (state == JOB_QUEUED) {
        scheduler_add(&job->claim);
    } else if (state == JOB_COMPILING) {
        scheduler_set_slot(&job->claim, true);
    }
    if (state == JOB_PARKED || state == JOB_QUEUED)
        loop_defer(&starter);
}

static bool can_be_found(enum job_kind kind)
{
    return kind == JOB_SHARED || kind == JOB_BACKGROUND;
}

static struct job *find(const struct user_key *id)
{
    struct job *job;
    HASH_FIND(hh, jobs_by_key, id, sizeof(*id), job);
    return job;
}

static void unlist(struct job *job)
{
    struct job *oldest = find(&job->id);
    if (job != oldest) {
        LL_DELETE2(oldest, job, younger);
        return;
    }
    HASH_DEL(jobs_by_key, job);
    if (job->younger)
        HASH_ADD(hh, jobs_by_key, id, sizeof(job->id), job->younger);
}

/* Frees @job, and returns the list of its waiters. */
static struct job_waiter *end(struct job *job)
{
    struct job_waiter *waiters = job->waiters;
    for (struct job_waiter *waiter = waiters; waiter; waiter = waiter->next)
        waiter->job = NULL;
    set_state(job, JOB_PARKED);
    input_unref(job->input);
    if (can_be_found(job->kind))
        unlist(job);
    DL_DELETE(all_jobs, job);
    if (!all_jobs)
        loop_stop_timer(&ticker);
    free(job);
    return waiters;
}

static void refuse(void *job, int code, const char *text)
{
    struct job_waiter *waiters = end(job), *waiter, *next;
    DL_FOREACH_SAFE (waiters, waiter, next)
        waiter->handlers->on_refused(waiter, code, text);
}

static void finish(void *owner, struct outcome *outcome, bool is_cacheable)
{
    struct job *job = owner;
    struct job_waiter *leader = job->leader;
    leader->handlers->on_made(leader, outcome, job->input,
                              is_cacheable ? compile_inclusions(job->compile) : NULL);

    enum job_share leaders = job->has_mixed_files ? JOB_SHARE_LED : JOB_SHARE_OWN;
    enum job_share others =
        is_cacheable || outcome->failure.code ? JOB_SHARE_OFFERED : JOB_SHARE_NONE;
    struct job_waiter *waiters = end(job), *waiter, *next;
    DL_FOREACH_SAFE (waiters, waiter, next)
        waiter->handlers->on_outcome(waiter, outcome, waiter == leader ? leaders : others);
}

static bool leader_is_stalled(const struct job *job)
{
    return job->leader && job->leader->handlers->is_stalled(job->leader);
}

/* There may be thousands of waiters, so this tries a few, and sends the unfit ones to the back. */
static struct job_waiter *find_successor(struct job *job)
{
    for (int i = 0; i < SUCCESSORS_TRIED; i++) {
        struct job_waiter *waiter = job->waiters;
        if (waiter != job->leader && !waiter->handlers->is_stalled(waiter))
            return waiter;
        DL_DELETE(job->waiters, waiter);
        DL_APPEND(job->waiters, waiter);
    }
    return job->leader ? NULL : job->waiters;
}

static void read_files(void *owner)
{
    struct job *job = owner;
    set_state(job, JOB_READING);
    job->leader->handlers->ask_for_files(job->leader, compile_lookup(job->compile));
}

static struct file_list files_read(const struct job *job)
{
    return job->compile ? inclusions_list(compile_inclusions(job->compile))
                        : (struct file_list){ 0 };
}

/* Does whatever the job's state and its waiters now allow. */
static void proceed(struct job *job)
{
    if (!job->waiters) {
        end(job);
        return;
    }

    struct job_waiter *successor =
        !job->leader || leader_is_stalled(job) ? find_successor(job) : NULL;
    if (successor) {
        job->leader = successor;
        job->has_mixed_files |= files_read(job).count > 0;
    }

    bool is_unstarted = job->state == JOB_PARKED || job->state == JOB_ASKING;
    if (successor && !job->input) {
        set_state(job, JOB_ASKING);
        successor->handlers->ask_for_input(successor);
    } else if (successor && job->state == JOB_READING) {
        read_files(job);
    } else if (is_unstarted && job->input && !leader_is_stalled(job)) {
        set_state(job, JOB_QUEUED);
    }
}

static void restart(struct job *job)
{
    set_state(job, JOB_PARKED);
    proceed(job);
}

static void retry(void *owner)
{
    struct job *job = owner;
    job->retries++;
    restart(job);
}

static void retry_without_shortcuts(void *owner)
{
    struct job *job = owner;
    log_debug("user %u, key %.12s: the worker died, so it is tried again without shortcuts",
              job->id.uid, digest_format(&job->id.key).text);
    job->avoids_shortcuts = true;
    retry(job);
}

static bool waits_for_stalled_leader(const struct claim *claim)
{
    const struct job *job = CONTAINER_OF(claim, struct job, claim);
    return job->state == JOB_READING && leader_is_stalled(job);
}

/* Returns false if no more jobs can start for now. */
static bool start(struct job *job)
{
    static const struct compile_handlers handlers = { read_files, finish, retry,
                                                      retry_without_shortcuts, refuse };

    if (leader_is_stalled(job)) {
        restart(job);
        return true;
    }
    if (!scheduler_has_worker()) {
        struct claim *victim = scheduler_choose_victim(&job->claim, waits_for_stalled_leader);
        if (!victim)
            return false;
        restart(CONTAINER_OF(victim, struct job, claim));
    }

    job->compile = compile_new(&(struct compile_order){
        .key = job->id.key,
        .input = job->input,
        .claim = &job->claim,
        .is_afresh = job->kind == JOB_AFRESH,
        .avoids_shortcuts = job->avoids_shortcuts,
        .may_retry = job->retries < MAX_RETRIES,
        .handlers = &handlers,
        .owner = job,
    });
    if (!job->compile)
        return false;
    scheduler_start(&job->claim);
    set_state(job, JOB_COMPILING);
    compile_begin(job->compile);
    return true;
}

static void on_toolchain_settled(UNUSED struct waiter *waiter)
{
    loop_defer(&starter);
}

static void start_queued(UNUSED struct deferred *deferred)
{
    static struct waiter for_toolchain = { .resume = on_toolchain_settled };

    for (struct claim *claim; (claim = scheduler_next());) {
        struct job *job = CONTAINER_OF(claim, struct job, claim);
        if (toolchain_await(&for_toolchain))
            return;
        if (toolchain_complaint())
            refuse(job, JITC_ERROR_TOOLCHAIN, toolchain_complaint());
        else if (!start(job))
            return;
    }
}

static void watch_leader(struct job *job, uint64_t waited_us)
{
    if (waited_us > job->patience_us && !leader_is_stalled(job)) {
        job->leader->handlers->on_late(job->leader);
        job->patience_us *= 2;
    }
    if (job->state == JOB_READING && waited_us > config.compile_timeout_us + FIRST_PATIENCE_US)
        restart(job);
    else if (leader_is_stalled(job))
        proceed(job);
}

/* Asks @waiter for the next few of @files, and returns whether there were any to ask for. */
static bool ask_to_compare(struct job_waiter *waiter, struct file_list files)
{
    while (waiter->agreed < files.count &&
           files.files[waiter->agreed].contents.size > COMPARED_BYTES)
        waiter->agreed++;

    CLEANUP(array_free) ARRAY(const char *) paths = { 0 };
    size_t bytes = 0;
    for (size_t i = waiter->agreed;
         i < files.count && (bytes += files.files[i].contents.size) <= COMPARED_BYTES; i++)
        ARRAY_ADD(&paths, files.files[i].path);
    waiter->asked = paths.count;
    if (paths.count > 0)
        waiter->handlers->ask_for_files(waiter,
                                        &(struct lookup_message){ paths.items, paths.count });
    return paths.count > 0;
}

static void compare_files(struct job *job)
{
    if (now_us() - job->started_us < COMPARE_AFTER_US || user_holds_too_much(job->claim.user))
        return;
    unsigned count = 0;
    for (struct job_waiter *waiter = job->waiters; waiter && count < COMPARED_WAITERS;
         waiter = waiter->next)
        count += waiter->asked == 0 && ask_to_compare(waiter, files_read(job));
}

static void watch(struct job *job, uint64_t waited_us)
{
    if (job->state == JOB_READING && waited_us > TICK_US)
        scheduler_set_slot(&job->claim, false);
    if (job->state == JOB_COMPILING)
        compare_files(job);

    if (job->state == JOB_READING || job->state == JOB_ASKING)
        watch_leader(job, waited_us);
    else if (job->state == JOB_PARKED)
        proceed(job);
    else if (job->state == JOB_COMPILING)
        compile_watch(job->compile);
}

/* Watching a job can end that job and start new ones, but it touches no other. */
static void tick(UNUSED uv_timer_t *timer)
{
    struct job *job, *next;
    DL_FOREACH_SAFE (all_jobs, job, next)
        watch(job, now_us() - job->since_us);
    loop_defer(&starter);
}

static struct job *job_new(const struct user_key *id, enum job_kind kind)
{
    static uint64_t last_number;

    struct job *job = NEW(struct job);
    job->id = *id;
    job->kind = kind;
    job->started_us = job->since_us = now_us();
    job->patience_us = FIRST_PATIENCE_US;
    job->claim = (struct claim){ .user = user_get(id->uid),
                                 .priority = INT32_MIN,
                                 .number = ++last_number,
                                 .is_background = kind == JOB_BACKGROUND };
    struct job *oldest = can_be_found(kind) ? find(id) : NULL;
    if (oldest)
        LL_APPEND2(oldest, job, younger);
    else if (can_be_found(kind))
        HASH_ADD(hh, jobs_by_key, id, sizeof(*id), job);
    if (!all_jobs)
        loop_start_timer(&ticker, tick, TICK_US, TICK_US);
    DL_APPEND(all_jobs, job);
    return job;
}

void job_join(struct job_waiter *waiter, const struct user_key *id, enum job_kind kind,
              struct input *input)
{
    /* A worker's priority cannot be raised again, so a client does not wait for an idle one. */
    struct job *job = can_be_found(kind) ? find(id) : NULL;
    if (job && job->kind == JOB_BACKGROUND)
        refuse(MOVE(job), -ECANCELED, NULL);
    while (job && job->claim.number <= waiter->passed_over)
        job = job->younger;

    waiter->job = job = job ?: job_new(id, kind);
    waiter->agreed = waiter->asked = 0;
    DL_APPEND(job->waiters, waiter);
    scheduler_raise(&job->claim, waiter->priority);
    job_take_input(waiter, input);
}

void job_leave(struct job_waiter *waiter)
{
    struct job *job = MOVE(waiter->job);
    if (!job)
        return;
    DL_DELETE(job->waiters, waiter);
    if (job->leader == waiter)
        job->leader = NULL;
    proceed(job);
}

void job_take_input(struct job_waiter *waiter, struct input *input)
{
    struct job *job = waiter->job;
    if (job && input && !job->input)
        job->input = input_ref(input);
    if (job)
        proceed(job);
}

static bool answers(const struct file_list *files, const struct lookup_message *lookup)
{
    for (size_t i = 0; i < files->count && i < lookup->count; i++)
        if (!string_equal(files->files[i].path, lookup->paths[i]))
            return false;
    return files->count == lookup->count;
}

/* Returns false if @files are not those that @waiter was asked to compare. */
static bool take_compared(struct job *job, struct job_waiter *waiter, const struct file_list *files)
{
    if (waiter->asked == 0 || files->count != waiter->asked)
        return false;
    bool differs = false;
    for (size_t i = 0; i < files->count; i++) {
        const struct file_ref *ours = &files_read(job).files[waiter->agreed + i],
                              *theirs = &files->files[i];
        if (!string_equal(ours->path, theirs->path))
            return false;
        differs |= ours->kind != theirs->kind || !digest_equal(&ours->digest, &theirs->digest);
    }

    waiter->agreed += waiter->asked;
    waiter->asked = 0;
    if (differs) {
        waiter->passed_over = job->claim.number;
        job_leave(waiter);
        waiter->handlers->on_files_differ(waiter);
    }
    return true;
}

void job_take_files(struct job_waiter *waiter, struct file_list *files)
{
    struct job *job = waiter->job;
    if (!job || take_compared(job, waiter, files) || job->state != JOB_READING ||
        waiter != job->leader || !answers(files, compile_lookup(job->compile)))
        return;

    bool has_agreed = waiter->agreed == files_read(job).count;
    const char *problem;
    int r = compile_give_files(job->compile, files, &problem);
    if (r == 0) {
        if (has_agreed)
            waiter->agreed = files_read(job).count;
        set_state(job, JOB_COMPILING);
        return;
    }
    /* The other waiters' files may be within the limits, so only the leader is refused. */
    set_state(job, JOB_PARKED);
    job_leave(waiter);
    waiter->handlers->on_refused(waiter, r, problem);
}

bool job_has_input(const struct job_waiter *waiter)
{
    return waiter->job && waiter->job->input;
}

bool job_exists(const struct user_key *id)
{
    return find(id) != NULL;
}

bool jobs_are_idle(void)
{
    return !all_jobs;
}

void jobs_cancel_all(void)
{
    while (all_jobs)
        refuse(all_jobs, -ECANCELED, NULL);
}

void jobs_list(uint32_t uid, size_t limit, running_jobs *list)
{
    static const char *const states[] = {
        [JOB_PARKED] = "reading",      [JOB_ASKING] = "reading",  [JOB_QUEUED] = "queued",
        [JOB_COMPILING] = "compiling", [JOB_READING] = "reading",
    };

    for (struct job *job = all_jobs; job && list->count < limit; job = job->next) {
        if (!user_matches(job->claim.user, uid))
            continue;
        struct running_job shown = {
            .uid = job->id.uid,
            .key = job->id.key,
            .name = job->input ? job->input->request.name : "",
            .target = job->leader->target,
            .state = states[job->state],
            .elapsed_us = now_us() - job->started_us,
        };
        struct job_waiter *waiter;
        if (job->kind != JOB_BACKGROUND)
            DL_COUNT(job->waiters, waiter, shown.waiters);
        ARRAY_ADD(list, shown);
    }
}
