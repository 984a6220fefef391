#include "daemon/jobs/scheduler.h"

#include "daemon/config.h"

#include <criterion/criterion.h>

struct config config = { .workers = 2 };

static struct claim claims[256];
static size_t claim_count;
static const struct claim *stalled;

static struct claim *queue(uint32_t uid, int32_t priority)
{
    struct claim *claim = &claims[claim_count++];
    *claim = (struct claim){ .user = user_get(uid), .priority = priority, .number = claim_count };
    scheduler_add(claim);
    return claim;
}

static struct claim *start_next(void)
{
    struct claim *claim = scheduler_next();
    if (claim)
        scheduler_start(claim);
    return claim;
}

static bool is_stalled(const struct claim *claim)
{
    return claim == stalled;
}

Test(scheduler, one_users_claims_go_by_priority_and_then_by_age)
{
    for (int i = 0; i < 200; i++)
        queue(1, i * 37 % 11);
    for (int i = 0; i < 200; i += 5) {
        scheduler_remove(&claims[i]);
        scheduler_raise(&claims[i + 1], 7);
    }
    cr_assert_eq(claims[1].priority, 7);
    cr_assert_eq(claims[11].priority, 7);
    cr_assert_eq(claims[16].priority, 9, "a priority is never lowered");

    size_t count = 0;
    for (struct claim *last = NULL, *claim; (claim = start_next()); last = claim, count++) {
        cr_assert(!last || last->priority > claim->priority ||
                  (last->priority == claim->priority && last->number < claim->number));
        scheduler_remove(claim);
    }
    cr_assert_eq(count, 160);
}

Test(scheduler, a_user_gets_no_more_than_the_slots_unless_one_is_lent)
{
    struct claim *first = queue(1, 0), *second = queue(1, 0), *third = queue(1, 0);
    cr_assert(start_next() == first && start_next() == second);
    cr_assert_null(scheduler_next());
    scheduler_set_slot(first, false);
    cr_assert_eq(scheduler_next(), third);
    scheduler_set_slot(first, true);
    cr_assert_null(scheduler_next());
}

Test(scheduler, a_user_below_an_equal_share_does_not_wait)
{
    for (int i = 0; i < 3; i++)
        queue(1, 9);
    cr_assert(start_next() && start_next());
    struct claim *newcomer = queue(2, 0);
    queue(2, 0);
    cr_assert_eq(start_next(), newcomer);
    cr_assert_null(scheduler_next());
}

Test(scheduler, users_take_turns_at_one_slot)
{
    for (uint32_t i = 0; i < 9; i++)
        queue(1 + i / 3, 0);
    for (uint32_t i = 0; i < 9; i++) {
        struct claim *claim = start_next();
        cr_assert_eq(claim->user->uid, 1 + i % 3);
        scheduler_remove(claim);
    }
}

Test(scheduler, a_worker_is_taken_from_the_stalled_or_from_the_user_with_most)
{
    struct claim *youngest = NULL;
    while (scheduler_has_worker()) {
        youngest = queue(1, 0);
        scheduler_set_slot(start_next(), false);
    }
    cr_assert_eq(claim_count, config_max_workers());

    struct claim *own = queue(1, 0), *others = queue(2, 0);
    cr_assert_null(scheduler_choose_victim(own, is_stalled));
    cr_assert_eq(scheduler_choose_victim(others, is_stalled), youngest);
    stalled = &claims[2];
    cr_assert_eq(scheduler_choose_victim(own, is_stalled), stalled);
    scheduler_remove(youngest);
    cr_assert(scheduler_has_worker());
}

Test(scheduler, the_background_takes_no_slot_one_thread_and_nobodys_worker)
{
    struct claim *background = queue(1, INT32_MIN);
    background->is_background = true;
    cr_assert_eq(start_next(), background);
    cr_assert_eq(scheduler_threads_for(background), 1);
    cr_assert_null(scheduler_choose_victim(background, is_stalled));

    struct claim *first = queue(1, 0);
    cr_assert_eq(scheduler_choose_victim(first, is_stalled), background);
    cr_assert_eq(start_next(), first);
    cr_assert_eq(scheduler_threads_for(first), 2);
    queue(1, 0);
    cr_assert_eq(scheduler_threads_for(first), 1);
    cr_assert_not_null(start_next());
}
