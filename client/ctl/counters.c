#include "client/ctl/counters.h"

#include "client/ctl/ctl.h"

#include <sys/param.h>

static int compare(const void *left, const void *right, void *order_pointer)
{
    const struct counter *a = left, *b = right;
    enum counter_order order = *(enum counter_order *)order_pointer;
    if (order == COUNTERS_BY_NAME)
        return strcmp(a->name, b->name);
    if (order != COUNTERS_BY_TARGET && a->uid != b->uid)
        return a->uid < b->uid ? -1 : 1;
    return order == COUNTERS_BY_USER ? 0 : strverscmp(a->target, b->target);
}

struct counter_groups counters_group(const struct counter_list *list, enum counter_order order)
{
    struct counter *sorted = CTL_NEW(struct counter, list->count);
    for (size_t i = 0; i < list->count; i++)
        sorted[i] = list->counters[i];
    qsort_r(sorted, list->count, sizeof(*sorted), compare, &order);

    struct counter_groups result = { .groups = CTL_NEW(struct counter_list, list->count) };
    for (size_t i = 0; i < list->count; i++) {
        if (i == 0 || compare(&sorted[i - 1], &sorted[i], &order) != 0)
            result.groups[result.count++].counters = &sorted[i];
        result.groups[result.count - 1].count++;
    }
    return result;
}

uint64_t counters_sum(const struct counter_list *list, const char *name)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < list->count; i++)
        if (string_equal(list->counters[i].name, name))
            sum += list->counters[i].value;
    return sum;
}

struct counter_list counters_under(const struct counter_list *list, const char *prefix)
{
    struct counter_groups names = counters_group(list, COUNTERS_BY_NAME);
    struct counter_list sums = { .counters = CTL_NEW(struct counter, names.count) };
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.groups[i].counters->name;
        const char *rest = string_after(name, prefix);
        uint64_t sum = counters_sum(&names.groups[i], name);
        if (rest && sum > 0)
            sums.counters[sums.count++] = (struct counter){ .name = rest, .value = sum };
    }
    return sums;
}

void counters_subtract_retracted(struct counter_list *list)
{
    struct counter *end = list->counters + list->count;
    for (struct counter *retracted = list->counters; retracted < end; retracted++) {
        const char *name = string_after(retracted->name, COUNTER_RETRACTED);
        for (struct counter *each = list->counters; name && each < end; each++) {
            if (each->uid != retracted->uid || !string_equal(each->name, name) ||
                !string_equal(each->target, retracted->target))
                continue;
            uint64_t amount = MIN(each->value, retracted->value);
            each->value -= amount;
            retracted->value -= amount;
        }
    }
}
