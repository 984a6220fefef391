/* Sums over the daemon's counters, which come one for each user, target and name. */
#pragma once

#include "proto/format/entry.h"
#include "proto/wire/counters.h"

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

/* Takes from each counter what has been retracted of it, down to zero at most. */
void counters_subtract_retracted(struct counter_list *list);
