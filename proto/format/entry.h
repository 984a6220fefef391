/* An entry of the cache, as the store, the protocol, bundles and the remote tier all see it. */
#pragma once

#include "proto/format/file_list.h"

enum entry_kind {
    ENTRY_COMPILED,
    ENTRY_BLOB,    /* a driver's own binary */
    ENTRY_PART,    /* one kernel's code, kept for the workers; @record is opaque bytes */
    ENTRY_FAILURE, /* a recent crash or hang, in the daemon's memory only; @record is a message */
    ENTRY_REMOVAL, /* marks a key whose blobs a driver removed; it never leaves the store */
};

enum entry_origin {
    ORIGIN_WORKER,
    ORIGIN_CLIENT, /* a blob: only as good as that user's word */
    ORIGIN_REMOTE,
    ORIGIN_IMPORT, /* from a bundle; version 0.1.1 stored these as ORIGIN_CLIENT */
};

/* An entry is identified by its uid, key, toolchain and file_list_digest(). */
struct entry {
    struct digest key;
    struct digest toolchain; /* the identity of its back end; zero for blobs and parts */
    uint32_t kind;           /* enum entry_kind */
    uint32_t origin;         /* enum entry_origin */
    const char *name;        /* the program's */
    const char *target;      /* for a blob, its driver */
    const char *options;
    bool rejected;
    uint64_t compile_us;

    struct file_list files; /* from DETAIL_FILES on; with contents at DETAIL_INPUTS */
    struct span record;     /* from DETAIL_RESULT on; see record.h */
    struct span request;    /* request_schema, at DETAIL_INPUTS; empty if the inputs are unknown */

    /* The rest is local to one store. */
    uint64_t id;
    uint32_t uid;
    uint64_t created; /* seconds since 1970 */
    uint64_t used;
    uint64_t hits;
    uint64_t bytes;
};

enum entry_detail { DETAIL_SUMMARY, DETAIL_FILES, DETAIL_RESULT, DETAIL_INPUTS };

struct entry_list {
    struct entry *entries;
    size_t count;
    uint64_t next; /* if not 0, there may be more: ask again with this as the filter's @after */
};

#define UID_ALL UINT32_MAX

/* Selects the entries that match every member that is not zero or empty. */
struct entry_filter {
    uint32_t uid;           /* always applies, unless UID_ALL; only root may name another */
    uint32_t kinds;         /* bit N is enum entry_kind N; if 0, compiled entries and blobs */
    const char *key_prefix; /* lower-case hex */
    const char *target;
    const char *name;     /* a pattern as in the shell's "case", so "*" matches slashes too */
    uint64_t used_before; /* seconds since 1970 */
    uint64_t used_since;
    uint64_t after; /* a cursor: entries come in the order of their ids */
};

/* Whether @filter selects @entry, which needs only its summary. Here a @kinds of 0 selects any. */
bool entry_filter_matches(const struct entry_filter *filter, const struct entry *entry);

/* Whether @filter selects by anything other than the user, the kind and the cursor. */
bool entry_filter_is_narrowed(const struct entry_filter *filter);

/* A named sum, kept for each user and target. docs/protocol.md lists the names. */
struct counter {
    uint32_t uid;
    const char *target;
    const char *name;
    uint64_t value;
};

struct counter_list {
    struct counter *counters;
    size_t count;
};

/* What a purge removed, or what verify checked and found damaged. */
struct tally {
    uint64_t entries;
    uint64_t bytes;
    uint64_t damaged;
};

extern const struct schema entry_schema;
extern const struct schema entry_list_schema;
extern const struct schema entry_filter_schema;
extern const struct schema counter_schema;
extern const struct schema counter_list_schema;
extern const struct schema tally_schema;

extern const char *const entry_kind_names[];
extern const char *const entry_origin_names[];
extern const char *const entry_detail_names[];
