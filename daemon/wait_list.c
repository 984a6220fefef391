#include "daemon/wait_list.h"

#include <stddef.h>
#include <utlist.h>

void waiter_move(struct waiter *waiter, struct waiter **list)
{
    if (waiter->list)
        DL_DELETE(*waiter->list, waiter);
    waiter->list = list;
    if (list)
        DL_APPEND(*list, waiter);
}

void waiters_resume(struct waiter **list)
{
    struct waiter *due = NULL;
    while (*list)
        waiter_move(*list, &due);
    while (due) {
        struct waiter *waiter = due;
        waiter_move(waiter, NULL);
        waiter->resume(waiter);
    }
}
