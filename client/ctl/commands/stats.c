/* jitcctl stats */
#include "client/ctl/counters.h"
#include "client/ctl/entries.h"
#include "client/ctl/json.h"
#include "client/ctl/print.h"
#include "client/ctl/prometheus.h"

#include <sys/param.h>

#define SHORTEST_WATCH_US (50 * US_PER_MS)
#define SHOWN_JOBS 20
#define CLEAR_SCREEN "\033[H\033[J"

enum { OPTION_PROMETHEUS = OPTION_FIRST, OPTION_WATCH };

struct stats {
    struct entry_filter filter;
    bool json;
    bool prometheus;
    uint64_t watch_us;
};

/* The counters that are split by a cause. */
static const struct breakdown {
    const char *prefix;
    const char *member;
    const char *heading;
} breakdowns[] = {
    { COUNTER_HIT, "hit_sources", "HIT FROM" },
    { COUNTER_MISS, "miss_reasons", "MISSED BECAUSE" },
    { COUNTER_UNUSED, "unused", "FOUND BUT NOT USED BECAUSE" },
    { COUNTER_PASSED, "passed", "LEFT TO THE DRIVER BECAUSE" },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct stats *stats = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &stats->filter;
        state->child_inputs[1] = &stats->json;
        return 0;
    case OPTION_PROMETHEUS:
        stats->prometheus = true;
        return 0;
    case OPTION_WATCH:
        stats->watch_us = ctl_parse_duration("--watch", value ?: "1s");
        stats->watch_us = MAX(stats->watch_us, SHORTEST_WATCH_US);
        return 0;
    case ARGP_KEY_END:
        if (stats->prometheus && (stats->json || stats->watch_us))
            argp_error(state, "--prometheus goes with neither --json nor --watch");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    { "prometheus", OPTION_PROMETHEUS, NULL, 0, "Print metrics in Prometheus's text format", 0 },
    { "watch", OPTION_WATCH, "TIME", OPTION_ARG_OPTIONAL, "Repeat every second, or every TIME", 0 },
    { 0 },
};

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .doc = "Show the hit rate, the compile time saved, the size against the cap, why requests "
           "missed, and the compiles under way. Root sees everyone's.",
    .children = CTL_CHILDREN({ .argp = &entries_user_argp }, { .argp = &json_argp }),
};

static double hit_rate(const struct counter_list *list)
{
    uint64_t hits = counters_sum(list, COUNTER_HITS);
    uint64_t requests = hits + counters_sum(list, COUNTER_MISSES);
    return requests > 0 ? (double)hits / (double)requests : 0;
}

static json_t *json_of_counters(const struct counter_list *list)
{
    static const char *const totals[] = {
        COUNTER_HITS,
        COUNTER_MISSES,
        COUNTER_COMPILES,
        COUNTER_REJECTED,
        COUNTER_FAILURES,
        COUNTER_ENTRIES,
        COUNTER_BYTES,
        COUNTER_SAVED_US,
        COUNTER_COMPILE_US,
        COUNTER_UNSTORED,
        COUNTER_KERNELS_REUSED,
        COUNTER_REMOTE_WAITS,
        COUNTER_REMOTE_WAIT_US,
        COUNTER_READ_AHEAD,
        COUNTER_READ_AHEAD_BYTES,
        COUNTER_READ_AHEAD_USED,
    };
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        json_put(object, totals[i], json_of_count(counters_sum(list, totals[i])));
    json_put(object, "hit_rate", json_real(hit_rate(list)));

    for (size_t b = 0; b < COUNT_OF(breakdowns); b++) {
        struct counter_list sums = counters_under(list, breakdowns[b].prefix);
        json_t *members = json_object();
        for (size_t i = 0; i < sums.count; i++)
            json_put(members, show_text(sums.counters[i].name),
                     json_of_count(sums.counters[i].value));
        json_put(object, breakdowns[b].member, members);
    }
    return object;
}

/* Empty for the counters that belong to no target. */
static const char *name_of_group(const struct counter_list *group, enum counter_order order)
{
    return order == COUNTERS_BY_USER ? show_user(group->counters->uid) : group->counters->target;
}

static json_t *json_of_groups(const struct counter_list *list, enum counter_order order)
{
    struct counter_groups split = counters_group(list, order);
    json_t *object = json_object();
    for (size_t i = 0; i < split.count; i++) {
        const char *name = name_of_group(&split.groups[i], order);
        if (*name)
            json_put(object, show_text(name), json_of_counters(&split.groups[i]));
    }
    return object;
}

static void print_json(const struct status_message *status)
{
    json_t *object = json_of_counters(&status->counters);
    json_put(object, "targets", json_of_groups(&status->counters, COUNTERS_BY_TARGET));
    json_put(object, "users", json_of_groups(&status->counters, COUNTERS_BY_USER));

    struct status_message rest = *status;
    rest.counters.count = 0;
    json_object_update_new(object, json_of_struct(message_schema(MESSAGE_STATUS), &rest));
    json_object_del(object, "counters");
    json_print(object);
}

static const char *show_hit_rate(const struct counter_list *list)
{
    return ctl_format("%.1f%%", 100 * hit_rate(list));
}

static const char *show_sum(const struct counter_list *list, const char *name)
{
    return show_count(counters_sum(list, name));
}

static void print_totals(const struct status_message *status)
{
    const struct counter_list *list = &status->counters;
    struct table table = TABLE("", "");
    TABLE_ROW(&table, "Hits",
              ctl_format("%s (%s)", show_sum(list, COUNTER_HITS), show_hit_rate(list)));
    TABLE_ROW(&table, "Misses", show_sum(list, COUNTER_MISSES));
    TABLE_ROW(&table, "Compiles",
              ctl_format("%s in %s; %s rejected, %s failed", show_sum(list, COUNTER_COMPILES),
                         show_duration(counters_sum(list, COUNTER_COMPILE_US)),
                         show_sum(list, COUNTER_REJECTED), show_sum(list, COUNTER_FAILURES)));
    TABLE_ROW(&table, "Kernels reused", show_sum(list, COUNTER_KERNELS_REUSED));
    TABLE_ROW(&table, "Time saved", show_duration(counters_sum(list, COUNTER_SAVED_US)));
    if (counters_sum(list, COUNTER_REMOTE_WAITS) > 0)
        TABLE_ROW(&table, "Remote waits",
                  ctl_format("%s for %s", show_sum(list, COUNTER_REMOTE_WAITS),
                             show_duration(counters_sum(list, COUNTER_REMOTE_WAIT_US))));
    if (counters_sum(list, COUNTER_READ_AHEAD) > 0)
        TABLE_ROW(&table, "Read ahead",
                  ctl_format("%s (%s); %s used", show_sum(list, COUNTER_READ_AHEAD),
                             show_bytes(counters_sum(list, COUNTER_READ_AHEAD_BYTES)),
                             show_sum(list, COUNTER_READ_AHEAD_USED)));
    TABLE_ROW(&table, "Entries",
              ctl_format("%s (%s)", show_sum(list, COUNTER_ENTRIES),
                         show_bytes(counters_sum(list, COUNTER_BYTES))));
    TABLE_ROW(&table, "Store",
              ctl_format("%s of %s in %s", show_bytes(status->disk_bytes),
                         show_bytes(status->max_bytes), status->cache_directory));
    table_print(&table, false);
}

static void print_groups(const struct counter_list *list, enum counter_order order)
{
    struct counter_groups split = counters_group(list, order);
    if (order == COUNTERS_BY_USER && split.count < 2)
        return;

    struct table table = TABLE(order == COUNTERS_BY_USER ? "USER" : "TARGET", ">HITS", ">MISSES",
                               ">HIT RATE", ">SAVED", ">ENTRIES", ">SIZE");
    for (size_t i = 0; i < split.count; i++) {
        const struct counter_list *group = &split.groups[i];
        if (!*name_of_group(group, order))
            continue;
        TABLE_ROW(&table, name_of_group(group, order), show_sum(group, COUNTER_HITS),
                  show_sum(group, COUNTER_MISSES), show_hit_rate(group),
                  show_duration(counters_sum(group, COUNTER_SAVED_US)),
                  show_sum(group, COUNTER_ENTRIES), show_bytes(counters_sum(group, COUNTER_BYTES)));
    }
    table_print(&table, true);
}

static void print_breakdown(const struct counter_list *list, const struct breakdown *breakdown)
{
    struct counter_list sums = counters_under(list, breakdown->prefix);
    struct table table = TABLE(breakdown->heading, ">COUNT");
    for (size_t i = 0; i < sums.count; i++)
        TABLE_ROW(&table, sums.counters[i].name, show_count(sums.counters[i].value));
    table_print(&table, true);
}

static void print_jobs(const struct status_message *status)
{
    struct table table = TABLE("UNDER WAY", "USER", "TARGET", "STATE", ">TIME", ">WAITERS", "NAME");
    for (size_t i = 0; i < MIN(status->job_count, SHOWN_JOBS); i++) {
        const struct running_job *job = &status->jobs[i];
        TABLE_ROW(&table, show_key(&job->key), show_user(job->uid), job->target, job->state,
                  show_duration(job->elapsed_us), show_count(job->waiters), job->name);
    }
    table_print(&table, true);
    if (status->job_count > SHOWN_JOBS)
        printf("and %zu more\n", status->job_count - SHOWN_JOBS);
}

static void print_tables(const struct status_message *status)
{
    print_totals(status);
    print_groups(&status->counters, COUNTERS_BY_TARGET);
    print_groups(&status->counters, COUNTERS_BY_USER);
    for (size_t i = 0; i < COUNT_OF(breakdowns); i++)
        print_breakdown(&status->counters, &breakdowns[i]);
    print_jobs(status);
}

static void print_once(const struct stats *stats)
{
    struct status_message status = ctl_call(MESSAGE_GET_STATUS, &stats->filter).status;
    if (stats->prometheus) {
        prometheus_print(&status);
        return;
    }

    counters_subtract_retracted(&status.counters);
    if (stats->json) {
        print_json(&status);
    } else {
        if (stats->watch_us)
            fputs(isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "\n", stdout);
        print_tables(&status);
    }
}

static int run(int argc, char **argv)
{
    struct stats stats = { .filter = entries_visible() };
    ctl_parse(&argp, argc, argv, &stats);

    print_once(&stats);
    while (stats.watch_us && fflush(stdout) == 0) {
        arena_free(&ctl_arena);
        nanosleep(&(struct timespec){ .tv_sec = (time_t)(stats.watch_us / US_PER_S),
                                      .tv_nsec = (long)(stats.watch_us % US_PER_S * 1000) },
                  NULL);
        print_once(&stats);
    }
    return EXIT_DONE;
}

const struct command stats_command = { "stats", "Show hits, misses and sizes", run };
