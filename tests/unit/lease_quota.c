#include "daemon/remote/lease_quota.h"

#include <criterion/criterion.h>

static struct turn *granted;

static void note_grant(struct turn *turn)
{
    granted = turn;
}

static struct turn turn_of(uint32_t uid, int32_t priority)
{
    return (struct turn){ .uid = uid, .priority = priority, .limit = 1, .on_granted = note_grant };
}

Test(turns, go_by_priority_and_then_by_age_within_each_user)
{
    struct turn first = turn_of(1, 0), stranger = turn_of(2, 0);
    struct turn waiting[] = { turn_of(1, 0), turn_of(1, 0), turn_of(1, 5), turn_of(1, 0),
                              turn_of(1, 0) };
    cr_assert(turn_try(&first) && turn_try(&stranger));
    for (size_t i = 0; i < COUNT_OF(waiting); i++) {
        cr_assert(!turn_try(&waiting[i]));
        turn_await(&waiting[i]);
    }
    turn_raise(&waiting[4], 3);
    turn_end(&waiting[1]);
    turn_end(&stranger);
    cr_assert_null(granted);

    turn_end(&first);
    static const size_t order[] = { 2, 4, 0, 3 };
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        cr_assert_eq(granted, &waiting[order[i]]);
        turn_end(granted);
    }
    cr_assert(turn_try(&first));
    turn_end(&first);
}
