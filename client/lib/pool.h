/* Opening and closing a client, and the idle queues that its threads share. */
#pragma once

#include "client/lib/queue.h"

/* Lends the calling thread a queue with nothing under way, or returns NULL if memory is short. */
jitc_queue *pool_borrow(jitc_client *client);
void pool_return(jitc_queue *queue);
DEFINE_CLEANUP(jitc_queue *, pool_return)
