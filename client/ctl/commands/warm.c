/* jitcctl warm: compiles many programs ahead of time. */
#include "client/ctl/file.h"
#include "client/ctl/json.h"
#include "client/ctl/manifest.h"
#include "client/ctl/print.h"
#include "client/ctl/request.h"
#include "proto/limits.h"

#include <sys/param.h>

#define BAR_WIDTH 30
#define CLEAR_LINE "\r\033[K"
#define MOST_JOBS 256

enum { OPTION_EXTENSIONS = OPTION_FIRST };

struct warm {
    manifest items;
    ARRAY(const char *) targets;
    const char *options;
    const char *extensions;
    size_t jobs;
    bool json;

    struct task *tasks;
    size_t task_count;
    jitc_queue *queue;
    size_t hits, compiled, rejected, failed;
    enum exit_status status;
    bool shows_bar;
};

struct task {
    const struct manifest_item *item;
    const char *target;
};

static void add_targets(struct warm *warm, char *list)
{
    for (const char *target; (target = strsep(&list, ","));)
        if (*target)
            CTL_ADD(&warm->targets, target);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct warm *warm = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &warm->json;
        return 0;
    case ARGP_KEY_ARG:
        manifest_add(&warm->items, value);
        return 0;
    case 't':
        add_targets(warm, value);
        return 0;
    case 'j':
        warm->jobs = ctl_parse_count("--jobs", value, MOST_JOBS);
        return 0;
    case OPTION_EXTENSIONS:
        warm->extensions = value;
        return 0;
    case ARGP_KEY_END:
        if (warm->items.count == 0)
            argp_error(state, "there is no source to compile");
        if (warm->targets.count == 0)
            argp_error(state, "give a --target; 'jitcctl targets' lists them");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    { "target", 't', "TARGET,...", 0, "Compile for each of these; can be repeated", 0 },
    { "jobs", 'j', "N", 0, "Keep N requests under way (default: twice the daemon's slots)", 0 },
    { "extensions", OPTION_EXTENSIONS, "LIST", 0, "As for 'jitcctl compile'", 0 },
    { 0 },
};

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "MANIFEST|DIR|FILE... --target TARGET,... [-- BUILD OPTION...]",
    .doc = "Fill the cache ahead of time, in parallel.\v"
           "A directory stands for every source under it. A manifest has a row for each program: "
           "FILE, or FILE<tab>OPTIONS, or LABEL<tab>FILE<tab>OPTIONS, with paths that start from "
           "its own directory. A program's name and options are part of its key, so spell them as "
           "the later request will.",
    .children = CTL_CHILDREN({ .argp = &json_argp }),
};

static void plan_tasks(struct warm *warm)
{
    const struct manifest_item *items = CTL_ITEMS(&warm->items);
    const char *const *targets = CTL_ITEMS(&warm->targets);
    size_t target_count = warm->targets.count;

    warm->task_count = warm->items.count * target_count;
    warm->tasks = CTL_NEW(struct task, warm->task_count);
    for (size_t i = 0; i < warm->task_count; i++)
        warm->tasks[i] = (struct task){ &items[i / target_count], targets[i % target_count] };

    /* Targets are checked first, so that a mistyped one is reported once and not for every program.
     */
    char id[JITC_ID_SIZE];
    for (size_t i = 0; i < target_count; i++)
        ctl_check(jitc_toolchain_id(ctl_client(), targets[i], id));
}

static size_t count_done(const struct warm *warm)
{
    return warm->hits + warm->compiled + warm->rejected + warm->failed;
}

static void draw_bar(const struct warm *warm)
{
    if (!warm->shows_bar)
        return;
    char bar[BAR_WIDTH + 1] = { 0 };
    memset(bar, '#', BAR_WIDTH * count_done(warm) / warm->task_count);
    fprintf(stderr, CLEAR_LINE "[%-*s] %zu/%zu", BAR_WIDTH, bar, count_done(warm),
            warm->task_count);
}

static void clear_bar(const struct warm *warm)
{
    if (warm->shows_bar)
        fputs(CLEAR_LINE, stderr);
}

static void count_failure(struct warm *warm, const struct task *task, enum exit_status status,
                          const char *why)
{
    clear_bar(warm);
    ctl_warn("%s for %s: %s", task->item->name, task->target, why);
    warm->status = MAX(warm->status, status);
    *(status == EXIT_REJECTED ? &warm->rejected : &warm->failed) += 1;
}

static void submit(struct warm *warm, struct task *task)
{
    const struct manifest_item *item = task->item;
    CLEANUP(buffer_free) struct buffer source = { 0 };
    int r = buffer_read_file(&source, file_join(item->directory, item->name), LIMIT_SOURCE_BYTES);
    if (r < 0) {
        count_failure(warm, task, r == -EFBIG ? EXIT_SERVICE : EXIT_USAGE,
                      r == -EFBIG ? "it is over the source size limit of 64 MiB" : strerror(-r));
        return;
    }

    int language = request_language_of(item->name);
    const char *gap = *item->options && *warm->options ? " " : "";
    jitc_request request =
        JITC_REQUEST(.source = source.data, .source_size = source.size, .target = task->target,
                     .options = ctl_format("%s%s%s", item->options, gap, warm->options),
                     .name = item->name, .directory = item->directory,
                     .language = language < 0 ? JITC_LANGUAGE_OPENCL : (uint32_t)language,
                     .extensions = warm->extensions,
                     .priority = -1 /* behind the user's programs, which are waiting to run */);
    r = jitc_queue_submit(warm->queue, &request, task, NULL);
    if (r < 0)
        count_failure(warm, task, ctl_status_of(r), jitc_last_error());
}

static void collect(struct warm *warm)
{
    jitc_completion done;
    ctl_check(jitc_queue_next(warm->queue, -1, &done));
    if (done.code == JITC_ERROR_UNAVAILABLE) {
        clear_bar(warm);
        ctl_check(done.code);
    }

    if (done.code == 0) {
        *(jitc_result_is_hit(done.result) ? &warm->hits : &warm->compiled) += 1;
    } else if (done.code == JITC_ERROR_REJECTED) {
        count_failure(warm, done.context, EXIT_REJECTED, "rejected");
        ctl_print(stderr, span_of_string(jitc_result_log(done.result)));
    } else {
        count_failure(warm, done.context, ctl_status_of(done.code), jitc_last_error());
    }
    jitc_result_free(done.result);
}

/* A request's timeout runs while it is queued, so only enough are sent to keep the slots busy. */
static void run_tasks(struct warm *warm)
{
    if (warm->jobs == 0) {
        struct entry_filter own = { .uid = geteuid() };
        warm->jobs = MIN(2 * ctl_call(MESSAGE_GET_STATUS, &own).status.slots, MOST_JOBS) ?: 1;
    }
    ctl_check(jitc_queue_new(ctl_client(), &warm->queue));
    for (size_t next = 0; count_done(warm) < warm->task_count;) {
        if (next < warm->task_count && next - count_done(warm) < warm->jobs) {
            submit(warm, &warm->tasks[next++]);
        } else {
            draw_bar(warm);
            collect(warm);
        }
    }
    clear_bar(warm);
    jitc_queue_free(warm->queue);
}

static void print_outcome(const struct warm *warm, uint64_t elapsed_us)
{
    if (warm->json)
        json_print(json_pack("{s:I, s:I, s:I, s:I, s:I}", "requests", (json_int_t)warm->task_count,
                             "hits", (json_int_t)warm->hits, "compiled", (json_int_t)warm->compiled,
                             "rejected", (json_int_t)warm->rejected, "failed",
                             (json_int_t)warm->failed));
    else
        printf("%s in %s: %zu compiled, %zu already cached, %zu rejected, %zu failed\n",
               show_plural(warm->task_count, "request", "requests"), show_duration(elapsed_us),
               warm->compiled, warm->hits, warm->rejected, warm->failed);
}

static int run(int argc, char **argv)
{
    struct warm warm = { .shows_bar = isatty(STDERR_FILENO) };
    warm.options = request_add_options(NULL, ctl_parse(&argp, argc, argv, &warm));

    uint64_t started_us = now_us();
    plan_tasks(&warm);
    run_tasks(&warm);
    print_outcome(&warm, now_us() - started_us);
    return (int)warm.status;
}

const struct command warm_command = { "warm", "Compile many programs ahead of time", run };
