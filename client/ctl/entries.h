/* Choosing entries on the command line, and fetching them from the daemon. */
#pragma once

#include "client/ctl/ctl.h"

/* The caller's entries; for root, everyone's. */
struct entry_filter entries_visible(void);

/* Parsers whose input is a struct entry_filter. The first takes --user alone. The second also
 * takes --key, --target, --name, --older-than and --newer-than. */
extern const struct argp entries_user_argp;
extern const struct argp entries_filter_argp;

/* Sets the filter's key prefix from what a user typed, or exits. */
void entries_filter_key(struct entry_filter *filter, const char *text);

/* Holds one page at a time. Set @list, and leave the rest zero. */
struct entry_cursor {
    struct list_message list;
    struct arena arena;
    struct entry_list page;
    size_t index;
    bool started;
};

/* The next entry, which lasts until the following call, or NULL at the end. */
struct entry *entries_next(struct entry_cursor *cursor);

/* The summaries of all that match, in ctl_arena, most recently used first. */
struct entry_list entries_by_recency(struct entry_filter filter);

/* Fetches @summary again with @detail, into ctl_arena. Returns NULL if it has gone since. */
struct entry *entries_fetch(const struct entry *summary, enum entry_detail detail);

/* The entry that @what names, with its inputs: the start of a key, else a program's name, else
 * the end of one after a slash. Of several it is the one with the id @id, or if that is 0 the last
 * used. If there is none, entries_find() returns NULL and entries_choose() exits. */
struct entry *entries_find(struct entry_filter filter, const char *what, uint64_t id);
struct entry *entries_choose(struct entry_filter filter, const char *what, uint64_t id);

/* The request that @entry was compiled from. Returns false if that was not kept. */
bool entry_request(const struct entry *entry, jitc_request *ret_request);

/* The daemon's toolchain, which is empty on a machine that has no compiler. */
struct toolchain entries_toolchain(void);

/* Whether the compiler that made @entry is the one in use. With none in use, any is. */
bool entry_is_current(const struct entry *entry, const struct toolchain *toolchain);

/* How @file differs from what is at its path now, or NULL if it does not. */
const char *entry_file_change(const struct file_ref *file);
