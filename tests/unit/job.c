/* Every transition that daemon/jobs/job.c lists. The test plays the compiles, the toolchain, the
 * waiters and the clock. */
#include "daemon/jobs/job.h"

#include "daemon/config.h"
#include "daemon/jobs/compile.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/loop.h"

#include <criterion/criterion.h>

struct config config = { .workers = 1, .compile_timeout_us = 60 * US_PER_S };

static uint64_t time_ms = 1000;
static uv_timer_cb tick;

__typeof__(clock_gettime) __wrap_clock_gettime;
__typeof__(loop_start_timer) __wrap_loop_start_timer;

int __wrap_clock_gettime(UNUSED clockid_t clock, struct timespec *ret_time)
{
    *ret_time = (struct timespec){ (time_t)(time_ms / 1000), (long)(time_ms % 1000 * 1000000) };
    return 0;
}

void __wrap_loop_start_timer(UNUSED uv_timer_t *timer, uv_timer_cb callback,
                             UNUSED uint64_t after_us, UNUSED uint64_t every_us)
{
    tick = callback;
}

static void pass(uint64_t ms)
{
    time_ms += ms;
    tick(NULL);
    loop_run_once();
}

static bool toolchain_is_awaited;
static struct waiter *toolchain_waiters;
static const char *complaint;

bool toolchain_await(struct waiter *waiter)
{
    if (toolchain_is_awaited)
        waiter_move(waiter, &toolchain_waiters);
    return toolchain_is_awaited;
}

const char *toolchain_complaint(void)
{
    return complaint;
}

static struct compile {
    struct compile_order order;
    struct inclusions inclusions;
    bool is_freed;
    unsigned watches;
} compiles[16], *last;
static size_t compile_count;
static const struct lookup_message lookup = { (const char *[]){ "a.h" }, 1 };

#define REPORT(compile, event, ...)                                                                \
    (compile)->order.handlers->event((compile)->order.owner, ##__VA_ARGS__)

struct compile *compile_new(const struct compile_order *order)
{
    last = &compiles[compile_count++];
    last->order = *order;
    return last;
}

void compile_begin(UNUSED struct compile *compile)
{
}

void compile_free(struct compile *compile)
{
    if (compile)
        compile->is_freed = true;
}

const struct lookup_message *compile_lookup(UNUSED const struct compile *compile)
{
    return &lookup;
}

struct inclusions *compile_inclusions(struct compile *compile)
{
    return &compile->inclusions;
}

int compile_give_files(struct compile *compile, struct file_list *files, const char **ret_problem)
{
    return inclusions_add(&compile->inclusions, files, ret_problem);
}

void compile_watch(struct compile *compile)
{
    compile->watches++;
}

static struct player {
    struct job_waiter waiter;
    bool stalled;
    unsigned asked_for_input, asked_for_files;
    bool made, kept, has_outcome;
    enum job_share share;
    int refusal;
} a, b, c;

#define PLAYER(of) CONTAINER_OF(of, struct player, waiter)

static bool is_stalled(const struct job_waiter *waiter)
{
    return PLAYER(waiter)->stalled;
}

static void on_late(struct job_waiter *waiter)
{
    PLAYER(waiter)->stalled = true;
}

static void ask_for_input(struct job_waiter *waiter)
{
    PLAYER(waiter)->asked_for_input++;
}

static void ask_for_files(struct job_waiter *waiter, const struct lookup_message *asked)
{
    cr_assert_str_eq(asked->paths[0], "a.h");
    PLAYER(waiter)->asked_for_files++;
}

static void on_made(struct job_waiter *waiter, UNUSED struct outcome *outcome,
                    UNUSED struct input *input, struct inclusions *inclusions)
{
    PLAYER(waiter)->made = true;
    PLAYER(waiter)->kept = inclusions != NULL;
}

static void on_outcome(struct job_waiter *waiter, UNUSED struct outcome *outcome,
                       enum job_share share)
{
    cr_assert_null(waiter->job);
    PLAYER(waiter)->has_outcome = true;
    PLAYER(waiter)->share = share;
}

static void on_refused(struct job_waiter *waiter, int code, UNUSED const char *text)
{
    cr_assert_null(waiter->job);
    PLAYER(waiter)->refusal = code;
}

static void on_files_differ(struct job_waiter *waiter);

static struct input source = { .references = 1, .request.name = "k" };
static struct outcome result, failure = { .failure.code = JITC_ERROR_CRASHED };

static void join_as(struct player *player, uint8_t key, enum job_kind kind, struct input *input)
{
    static const struct job_handlers handlers = {
        .is_stalled = is_stalled,
        .on_late = on_late,
        .ask_for_input = ask_for_input,
        .ask_for_files = ask_for_files,
        .on_made = on_made,
        .on_files_differ = on_files_differ,
        .on_outcome = on_outcome,
        .on_refused = on_refused,
    };
    player->waiter.handlers = &handlers;
    job_join(&player->waiter, &(struct user_key){ 1, { { key } } }, kind, input);
}

static void join(struct player *player, struct input *input)
{
    join_as(player, 0, JOB_SHARED, input);
}

static void on_files_differ(struct job_waiter *waiter)
{
    join(PLAYER(waiter), &source);
}

static void give(struct player *player, struct file_ref file)
{
    file.path = file.path ?: "a.h";
    job_take_files(&player->waiter, &(struct file_list){ &file, 1 });
}

static const struct file_ref header = { .kind = FILE_REGULAR };

/* The state of the oldest job as a status shows it: "reading" stands for parked and asking too. */
static bool is(const char *state)
{
    CLEANUP(array_free) running_jobs jobs = { 0 };
    jobs_list(UID_ALL, 1, &jobs);
    return string_equal(jobs.count > 0 ? jobs.items[0].state : "over", state);
}

static void start_compiling(void)
{
    join(&a, &source);
    join(&b, NULL);
    loop_run_once();
    cr_assert(is("compiling"));
}

static void start_reading(void)
{
    start_compiling();
    REPORT(last, on_lookup);
    cr_assert(is("reading") && a.asked_for_files == 1);
}

Test(job, asks_for_the_source_queues_compiles_reads_and_ends)
{
    join(&a, NULL);
    join(&b, NULL);
    cr_assert(is("reading") && a.asked_for_input == 1 && b.asked_for_input == 0);
    job_take_input(&a.waiter, &source);
    cr_assert(is("queued"));
    pass(0);
    cr_assert(is("compiling"));
    pass(50);
    cr_assert_eq(last->watches, 1);
    REPORT(last, on_lookup);
    cr_assert(is("reading") && a.asked_for_files == 1);
    give(&a, header);
    cr_assert(is("compiling"));
    REPORT(last, on_finished, &result, true);
    cr_assert(is("over") && last->is_freed && source.references == 1 && compile_count == 1);
    cr_assert(a.kept && a.has_outcome && a.share == JOB_SHARE_OWN);
    cr_assert(!b.made && b.share == JOB_SHARE_OFFERED);
}

Test(job, asks_another_for_the_source_if_the_leader_is_late_or_leaves)
{
    join(&a, NULL);
    join(&b, NULL);
    join(&c, NULL);
    pass(1000);
    cr_assert(!a.stalled);
    pass(1);
    cr_assert(a.stalled && b.asked_for_input == 1);
    pass(1001);
    cr_assert(!b.stalled, "its patience has doubled");
    job_leave(&b.waiter);
    cr_assert(c.asked_for_input == 1 && a.asked_for_input == 1);
}

Test(job, is_parked_while_all_its_waiters_have_stalled)
{
    join(&a, &source);
    a.stalled = true;
    pass(0);
    pass(50);
    cr_assert(is("reading") && compile_count == 0);
    a.stalled = false;
    pass(50);
    cr_assert(is("compiling"));
}

Test(job, waits_for_the_toolchain_and_ends_if_there_is_none)
{
    toolchain_is_awaited = true;
    join(&a, &source);
    pass(0);
    cr_assert(is("queued"));
    toolchain_is_awaited = false;
    complaint = "none";
    waiters_resume(&toolchain_waiters);
    loop_run_once();
    cr_assert(is("over") && a.refusal == JITC_ERROR_TOOLCHAIN);
}

Test(job, starts_again_a_few_times_if_its_worker_is_lost)
{
    start_compiling();
    while (last->order.may_retry) {
        if (compile_count == 2)
            REPORT(last, on_lookup);
        REPORT(last, on_interrupted);
        cr_assert(is("queued") && last->is_freed);
        pass(0);
    }
    cr_assert_eq(compile_count, 5);
    REPORT(last, on_refused, -EPERM, "");
    cr_assert(is("over") && a.refusal == -EPERM && b.refusal == -EPERM);
}

Test(job, takes_only_the_files_that_it_asked_its_leader_for)
{
    start_reading();
    give(&b, header);
    give(&a, (struct file_ref){ .path = "other.h" });
    job_take_files(&a.waiter, &(struct file_list){ 0 });
    cr_assert(is("reading"));
    give(&a, header);
    give(&a, header);
    cr_assert_eq(last->inclusions.files.count, 1);
}

Test(job, reads_on_from_another_leader_who_must_then_check_the_files)
{
    start_reading();
    give(&a, header);
    REPORT(last, on_lookup);
    job_leave(&a.waiter);
    cr_assert(is("reading") && b.asked_for_files == 1);
    give(&b, header);
    REPORT(last, on_finished, &result, true);
    cr_assert(b.kept && b.share == JOB_SHARE_LED && !a.has_outcome && compile_count == 1);
}

Test(job, reads_on_from_another_if_the_leader_is_late)
{
    start_reading();
    pass(1001);
    cr_assert(a.stalled && b.asked_for_files == 1);
    give(&b, header);
    REPORT(last, on_finished, &result, true);
    cr_assert(b.share == JOB_SHARE_OWN && b.has_outcome && a.share == JOB_SHARE_OFFERED);
}

Test(job, gives_up_its_worker_if_the_files_never_come)
{
    start_reading();
    job_leave(&b.waiter);
    pass(60000);
    cr_assert(!last->is_freed);
    pass(1001);
    cr_assert(last->is_freed && is("reading"));
}

Test(job, refuses_only_the_leader_whose_files_are_over_a_limit)
{
    start_reading();
    give(&a, (struct file_ref){ .kind = FILE_UNREADABLE, .error = EFBIG });
    cr_assert(a.refusal == JITC_ERROR_LIMIT && !b.refusal && last->is_freed && is("queued"));
}

Test(job, lends_its_slot_while_it_reads_and_loses_its_worker_once_stalled)
{
    struct player others[5] = { 0 };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        join_as(&others[i], (uint8_t)i, JOB_SHARED, &source);
    pass(0);
    for (size_t i = 1; i <= config_max_workers(); i++) {
        cr_assert_eq(compile_count, i);
        REPORT(last, on_lookup);
        pass(51);
    }
    cr_assert_eq(compile_count, 4);
    others[1].stalled = true;
    pass(0);
    cr_assert(compile_count == 5 && compiles[1].is_freed && !compiles[0].is_freed);
}

Test(job, shares_a_failure_but_not_a_result_that_cannot_be_kept)
{
    start_compiling();
    REPORT(last, on_finished, &failure, false);
    cr_assert(a.made && !a.kept && b.share == JOB_SHARE_OFFERED);
    start_compiling();
    REPORT(last, on_finished, &result, false);
    cr_assert(!a.kept && a.share == JOB_SHARE_OWN && b.share == JOB_SHARE_NONE);
}

Test(job, ends_in_any_state_when_its_last_waiter_leaves)
{
    for (int steps = 0; steps < 5; steps++) {
        a.stalled = steps == 4;
        join(&a, steps > 0 ? &source : NULL);
        if (steps > 1)
            pass(0);
        if (steps == 3)
            REPORT(last, on_lookup);
        job_leave(&a.waiter);
        cr_assert(jobs_are_idle() && source.references == 1 && (!last || last->is_freed));
    }
    cr_assert_eq(compile_count, 2);
}

Test(job, in_the_background_makes_way_for_a_client_but_not_for_a_private_job)
{
    join_as(&a, 0, JOB_BACKGROUND, &source);
    pass(0);
    join_as(&b, 0, JOB_AFRESH, &source);
    pass(0);
    cr_assert(!a.refusal && last->order.is_afresh);
    join(&c, &source);
    cr_assert(a.refusal == -ECANCELED && compiles[0].is_freed && c.waiter.job != b.waiter.job);
    jobs_cancel_all();
    cr_assert(is("over") && b.refusal == -ECANCELED && c.refusal == -ECANCELED);
}

static const struct file_ref other_header = { .kind = FILE_REGULAR, .digest = { { 1 } } };

Test(job, keeps_those_with_its_files_and_sends_the_others_to_one_new_job)
{
    struct player same = { 0 };
    start_reading();
    join(&c, NULL);
    join(&same, NULL);
    give(&a, header);
    pass(50);
    cr_assert_eq(b.asked_for_files, 0, "a quick compile is left alone");
    pass(50);
    give(&same, header);
    give(&b, other_header);
    give(&c, other_header);
    pass(50);
    cr_assert(a.asked_for_files == 1 && same.asked_for_files == 1);
    cr_assert(same.waiter.job == a.waiter.job && b.waiter.job != a.waiter.job &&
              c.waiter.job == b.waiter.job);

    REPORT(&compiles[0], on_finished, &result, true);
    cr_assert(same.has_outcome && !b.has_outcome);
    join(&a, NULL);
    cr_assert_eq(a.waiter.job, b.waiter.job);
}

Test(job, is_dropped_if_the_one_who_took_it_over_has_other_files)
{
    start_reading();
    give(&a, header);
    job_leave(&a.waiter);
    pass(100);
    give(&b, other_header);
    cr_assert(compiles[0].is_freed && is("queued"));
}
