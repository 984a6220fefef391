/* This keeps the store off the event loop. Work goes down four lanes that do not wait for each
 * other: lookups of entries, loads of parts and batches, writes, and slow administration.
 *
 * A task belongs to its caller, and must last until its @done has run on the loop. */
#pragma once

#include "cache/bundles.h"
#include "proto/base/array.h"

struct disk_task {
    void (*work)(struct disk_task *task); /* on another thread; may be NULL */
    void (*done)(struct disk_task *task);
    uint32_t uid;                 /* whose turn it takes, among loads and administration */
    struct store_query *query;    /* for disk_find() */
    struct store_change *changes; /* for disk_write(); made after @work */
    size_t change_count;
    size_t bytes; /* how much @changes hold, if that counts for disk_is_behind() */
    bool in_bulk; /* set by disk_find() if many were looked up together */
    struct disk_task *prev, *next;
};

typedef ARRAY(struct store_change) store_changes;

/* Only a task's @work may wait for these. */
extern struct store *the_store;
extern struct bundles *the_bundles;

/* @on_removed runs on the loop for each entry that the store drops by itself. */
int disk_open(void (*on_removed)(uint32_t uid, const struct digest *key));
void disk_close(void);

void disk_find(struct disk_task *task);
void disk_load(struct disk_task *task);
void disk_write(struct disk_task *task);

/* Runs @task once every write before it has been made. */
void disk_administer(struct disk_task *task);

bool disk_is_idle(void);

/* Whether so much waits to be written that those who bring more should wait too. */
bool disk_is_behind(void);

/* Whether a lookup has taken so long that compiling is the better bet. */
bool disk_is_stuck(void);
