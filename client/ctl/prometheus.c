#include "client/ctl/prometheus.h"

#include "client/ctl/counters.h"
#include "client/ctl/ctl.h"
#include "client/ctl/print.h"

enum metric_shape { METRIC_COUNT, METRIC_SECONDS, METRIC_GAUGE };

/* Each metric has a series for every user and target. */
static const struct metric {
    const char *name;
    enum metric_shape shape;
    const char *counter;
    const char *label; /* if set, @counter is a prefix, and what follows it is this label's value */
    const char *help;
} metrics[] = {
    /* clang-format off */
    { "hits_total", METRIC_COUNT, COUNTER_HITS, NULL, "Requests answered without a compile." },
    { "misses_total", METRIC_COUNT, COUNTER_MISSES, NULL, "Requests that needed a compile." },
    { "compiles_total", METRIC_COUNT, COUNTER_COMPILES, NULL, "Compiles run." },
    { "rejected_total", METRIC_COUNT, COUNTER_REJECTED, NULL, "Sources that did not compile." },
    { "failures_total", METRIC_COUNT, COUNTER_FAILURES, NULL, "Compiles that crashed or hung." },
    { "unstored_total", METRIC_COUNT, COUNTER_UNSTORED, NULL,
      "Results that the store could not keep." },
    { "kernels_reused_total", METRIC_COUNT, COUNTER_KERNELS_REUSED, NULL,
      "Kernels that misses reused." },
    { "hits_by_source_total", METRIC_COUNT, COUNTER_HIT, "source",
      "Hits, by where they were found." },
    { "misses_by_reason_total", METRIC_COUNT, COUNTER_MISS, "reason", "Misses, by their cause." },
    { "passed_total", METRIC_COUNT, COUNTER_PASSED, "reason", "Builds left to the driver." },
    { "unused_total", METRIC_COUNT, COUNTER_UNUSED, "reason", "Results found but not used." },
    { "retracted_hits_total", METRIC_COUNT, COUNTER_RETRACTED COUNTER_HITS, NULL,
      "Hits that clients took back; subtract them from jitc_hits_total." },
    { "retracted_seconds_total", METRIC_SECONDS, COUNTER_RETRACTED COUNTER_SAVED_US, NULL,
      "What those hits had added to jitc_saved_seconds_total." },
    { "compile_seconds_total", METRIC_SECONDS, COUNTER_COMPILE_US, NULL, "Time spent compiling." },
    { "saved_seconds_total", METRIC_SECONDS, COUNTER_SAVED_US, NULL,
      "Compile time that hits saved." },
    { "remote_waits_total", METRIC_COUNT, COUNTER_REMOTE_WAITS, NULL,
      "Times that a request waited for the remote." },
    { "remote_wait_seconds_total", METRIC_SECONDS, COUNTER_REMOTE_WAIT_US, NULL,
      "Time that requests waited for the remote." },
    { "read_ahead_total", METRIC_COUNT, COUNTER_READ_AHEAD, NULL, "Entries fetched ahead." },
    { "read_ahead_bytes_total", METRIC_COUNT, COUNTER_READ_AHEAD_BYTES, NULL,
      "Size of the entries fetched ahead." },
    { "read_ahead_used_total", METRIC_COUNT, COUNTER_READ_AHEAD_USED, NULL,
      "Entries fetched ahead that their program used." },
    { "entries", METRIC_GAUGE, COUNTER_ENTRIES, NULL, "Entries in the store." },
    { "entry_bytes", METRIC_GAUGE, COUNTER_BYTES, NULL, "Size of those entries." },
    /* clang-format on */
};

static const char *show_seconds(uint64_t us)
{
    return ctl_format("%.15g", (double)us / US_PER_S);
}

static void print_family(const char *name, const char *type, const char *help)
{
    printf("# HELP jitc_%s %s\n# TYPE jitc_%s %s\n", name, help, name, type);
}

/* Clients choose the names of drivers and reasons, so those can hold any bytes. */
static const char *labels_of(const struct counter_list *group)
{
    return ctl_format("uid=\"%u\",target=\"%s\"", group->counters->uid,
                      show_percent_encoded(group->counters->target));
}

static void print_histogram(const char *name, const struct histogram *histogram,
                            const struct counter_groups *series, const char *help)
{
    print_family(name, "histogram", help);
    for (size_t s = 0; s < series->count; s++) {
        const struct counter_list *group = &series->groups[s];
        const char *labels = labels_of(group);
        uint64_t count = 0;
        for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
            uint64_t limit_us = histogram->buckets[i].limit_us;
            count += counters_sum(group, histogram->buckets[i].name);
            printf("jitc_%s_bucket{%s,le=\"%s\"} %" PRIu64 "\n", name, labels,
                   limit_us == UINT64_MAX ? "+Inf" : show_seconds(limit_us), count);
        }
        printf("jitc_%s_sum{%s} %s\n", name, labels,
               show_seconds(counters_sum(group, histogram->sum)));
        printf("jitc_%s_count{%s} %" PRIu64 "\n", name, labels, count);
    }
}

static void print_series(const struct metric *metric, const struct counter_list *group)
{
    const char *labels = labels_of(group);
    if (metric->label) {
        struct counter_list sums = counters_under(group, metric->counter);
        for (size_t i = 0; i < sums.count; i++)
            printf("jitc_%s{%s,%s=\"%s\"} %" PRIu64 "\n", metric->name, labels, metric->label,
                   show_percent_encoded(sums.counters[i].name), sums.counters[i].value);
    } else {
        uint64_t sum = counters_sum(group, metric->counter);
        printf("jitc_%s{%s} %s\n", metric->name, labels,
               metric->shape == METRIC_SECONDS ? show_seconds(sum) : show_count(sum));
    }
}

static void print_gauge(const char *name, uint64_t value, const char *help)
{
    print_family(name, "gauge", help);
    printf("jitc_%s %" PRIu64 "\n", name, value);
}

void prometheus_print(const struct status_message *status)
{
    struct counter_groups series = counters_group(&status->counters, COUNTERS_BY_BOTH);
    for (size_t m = 0; m < COUNT_OF(metrics); m++) {
        print_family(metrics[m].name, metrics[m].shape == METRIC_GAUGE ? "gauge" : "counter",
                     metrics[m].help);
        for (size_t i = 0; i < series.count; i++)
            print_series(&metrics[m], &series.groups[i]);
    }

    print_histogram("hit_duration_seconds", &hit_latency, &series, "Time to answer a hit.");
    print_histogram("miss_duration_seconds", &miss_latency, &series, "Time to answer a miss.");

    print_gauge("store_bytes", status->disk_bytes, "Size of the store on disk, for all users.");
    print_gauge("store_limit_bytes", status->max_bytes, "The size cap.");
    print_gauge("workers", status->workers, "Worker processes.");
    print_gauge("slots", status->slots, "Compiles that may run at once.");
    print_gauge("jobs", status->job_count, "Compiles queued or under way.");
    print_gauge("connections", status->connections, "Open connections.");
    print_gauge("uptime_seconds", status->uptime_us / US_PER_S, "Time since the daemon started.");
}
