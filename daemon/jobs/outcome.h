/* What a request can be answered with: an entry in the daemon's memory, or a compile's failure. */
#pragma once

#include "daemon/stats.h"
#include "proto/wire/messages.h"

struct outcome {
    unsigned references;
    struct user *user;
    size_t held_bytes;
    struct arena arena;

    struct entry entry; /* its files have no contents */
    struct digest variant;
    struct error_message failure;
    enum hit_source source;
};

/* The jobs and the leases that a status message lists. */
typedef ARRAY(struct running_job) running_jobs;

/* Copies @entry, less its inputs. Returns NULL if memory is short. */
struct outcome *outcome_new(struct user *user, const struct entry *entry, enum hit_source source);

/* Makes an outcome without a copy, by taking over @arena, where @entry lives. */
struct outcome *outcome_adopt(struct user *user, const struct entry *entry, enum hit_source source,
                              struct arena *arena);

struct outcome *outcome_ref(struct outcome *outcome);
void outcome_unref(struct outcome *outcome);
DEFINE_CLEANUP(struct outcome *, outcome_unref)

/* Whether a record from a worker, a client or a remote is whole: it parses, its metadata decodes,
 * and its kernels lie inside its binary. Sets *ret_rejected if so. */
bool outcome_record_is_sound(struct span record, bool *ret_rejected);
