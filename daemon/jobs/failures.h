/* Each user's last few crashes and hangs, with their inputs, for `jitcctl reproduce`. They are kept
 * in memory alone, and never answer a request. */
#pragma once

#include "daemon/user.h"
#include "proto/format/entry.h"

/* Copies @entry, which has its inputs. */
void failures_add(struct user *user, const struct entry *entry, const char *text);

/* The list lives in @arena, and what it points to until the next change. */
struct entry_list failures_list(const struct entry_filter *filter, struct arena *arena);
void failures_purge(const struct entry_filter *filter);
