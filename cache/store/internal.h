/* What the files that implement store.h share. */
#pragma once

#include "cache/store/clock.h"
#include "cache/store/database.h"
#include "cache/store/store.h"
#include "cache/store/tables.h"
#include "proto/base/array.h"

#include <pthread.h>

typedef ARRAY(struct store_removal) removal_array;

struct store {
    struct store_options options;
    struct database *database;

    pthread_mutex_t counting;
    struct unsaved_counter *unsaved_counters;
};

/* rows.c: entries out of their rows. Both return false for one that is missing or damaged. */
bool rows_load(struct sql *sql, const struct store_clock *clock, uint64_t id,
               enum entry_detail detail, struct arena *arena, struct entry *ret_entry);
bool rows_are_intact(struct sql *sql, uint64_t id);

/* walk.c. Shows each entry that @filter selects: its id, user, kind, key, target, name and size. */
typedef void entry_visitor(const struct entry *entry, void *context);
int walk_entries(struct store *store, const struct entry_filter *filter, entry_visitor *visit,
                 void *context);

/* evict.c. Removals are gathered in @removed, to be announced once their transaction is over. */
void evict_entry(struct sql *sql, uint64_t id, removal_array *removed);
void evict_announce(struct store *store, removal_array *removed);
void evict_to_cap(struct store *store);

/* counters.c */
void counters_close(struct store *store);
