/* Sums over the daemon's counters, which come one for each user, target and name. */
#pragma once

#include "proto/format/entry.h"

enum counter_order { COUNTERS_BY_NAME, COUNTERS_BY_TARGET, COUNTERS_BY_USER, COUNTERS_BY_BOTH };

struct counter_groups {
    struct counter_list *groups;
    size_t count;
};

/* Copies @list into ctl_arena as sorted groups that are equal in @order. */
struct counter_groups counters_group(const struct counter_list *list, enum counter_order order);

/* The sum of those called @name. */
uint64_t counters_sum(const struct counter_list *list, const char *name);

/* A sum for each name that starts with @prefix, named by what follows that. */
struct counter_list counters_under(const struct counter_list *list, const char *prefix);

#define LATENCY_BUCKETS 8

struct latency {
    uint64_t limit_us[LATENCY_BUCKETS]; /* the last is UINT64_MAX */
    uint64_t within[LATENCY_BUCKETS];   /* cumulative, so the last counts all */
    uint64_t sum_us;
};

/* The histogram called @name. */
struct latency counters_latency(const struct counter_list *list, const char *name);
