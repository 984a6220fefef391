/* Statistics, and which entries were used. Both gather in memory and go to the store in batches. */
#pragma once

#include "daemon/user.h"
#include "proto/wire/counters.h"
#include "proto/wire/messages.h"

/* Where a hit came from. */
enum hit_source { HIT_MEMORY, HIT_DISK, HIT_SHARED, HIT_BUNDLE, HIT_REMOTE };

void stats_count(struct user *user, const char *target, const char *name, uint64_t amount);

/* Counts one under @prefix and a @name that a client chose. */
void stats_count_under(struct user *user, const char *target, const char *prefix, const char *name);

/* Counts a hit that the daemon answered in @latency_us, on an entry that took @compile_us to make.
 */
void stats_hit(struct user *user, const char *target, const struct digest *key,
               enum hit_source source, uint64_t compile_us, uint64_t latency_us);

/* Counts @count hits that clients took from the hot index by themselves. */
void stats_mapped_hits(struct user *user, const char *target, const struct digest *key,
                       uint64_t count, uint64_t compile_us);

/* Takes back a hit of either kind, and counts a miss in its place unless the client asks again. */
void stats_retract(struct user *user, const struct unused_message *unused);

/* Keeps an entry from eviction. A hit does this too. */
void stats_touch(struct user *user, const struct digest *key, uint64_t hits);

/* Counts a miss. The caller counts its reason, as COUNTER_MISS and a name. */
void stats_miss(struct user *user, const char *target, uint64_t latency_us);

/* Queues a write of the entries used, or of those and the counters. */
void stats_flush_touches(void);
void stats_flush(void);

/* To read the counters, begin, then read the store's, then finish, which adds those of @uid that
 * the store lacks. None is saved in between, because it would then be missing from both. */
typedef ARRAY(struct counter) counter_array;
void stats_begin_reading(void);
void stats_finish_reading(uint32_t uid, counter_array *counters);
