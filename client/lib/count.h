/* Reports what became of a program's builds: to `jitcctl run --summary`, and to the daemon where
 * only the program knows. */
#pragma once

#include "client/lib/queue.h"

/* Counts @result, which may be NULL, as it is handed to the program. */
void count_result(const jitc_client *client, const jitc_result *result);
void count_miss(const jitc_client *client, const char *driver);

/* Takes back the hit of a blob of which the program got only the size. Does not wait. */
void count_size_query(jitc_queue *queue, const jitc_result *result);
