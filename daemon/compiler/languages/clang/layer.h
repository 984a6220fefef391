/* A layer is a precompiled header that takes a compile from the end of the layer below it some
 * steps further through its preamble. A front end's prelude is the lowest. The store keeps layers
 * as it keeps units, and the worker keeps those that it has used lately. */
#pragma once

#include "daemon/compiler/languages/clang/clang.h"

enum layer_state {
    LAYER_SEEN, /* a compile has gone through its steps, and the next one builds it */
    LAYER_BUILT,
    LAYER_REFUSED, /* it would not give the same results as its text */
};

struct layer {
    struct digest key; /* of the layer below, the arguments and the steps; several may share it */
    uint32_t state;    /* enum layer_state */

    /* What it depends on besides its key. */
    struct lookup *lookups;
    size_t lookup_count;
    const char *directory;     /* of the source that those lookups were made for */
    bool needs_directory;      /* otherwise that only matters for having none of the files */
    struct span names;         /* sorted 32-bit hashes of the identifiers that it has read */
    struct digest definitions; /* of the loose definitions of those names */

    /* The rest is for one that is built. */
    struct digest digest; /* of the header */
    const char *text;     /* that was precompiled; see preamble_text() */
    const char *log;
    uint32_t counter; /* the next __COUNTER__ */
};

struct layer_list {
    struct digest key;
    struct layer *layers; /* the newest first */
    size_t count;
};

/* Gives the worker's next layer with @key after @previous, which is NULL for the first. The
 * worker's layers last until layers_trim(). */
const struct layer *layers_next_kept(const struct digest *key, const struct layer *previous);

/* Fills in what the store has for the key of each list. */
void layers_fetch(struct compilation *comp, struct layer_list *lists, size_t count);

/* Gives the worker's copy of a built layer from such a list, or NULL if its header is gone. */
const struct layer *layer_load(struct compilation *comp, const struct layer *layer);

/* Gives the worker's copy of @layer, whose header has just been made. Disposes of @header. */
const struct layer *layer_keep(struct layer *layer, LLVMMemoryBufferRef header);

/* Stores @list with @layer added, and without @replaced, which may be NULL. A layer that is built
 * must be the worker's copy. */
void layer_store(struct compilation *comp, const struct layer_list *list, const struct layer *layer,
                 const struct layer *replaced);

/* The path at which clang reads the header of one of the worker's layers, which counts as a use. */
const char *layer_path(struct compilation *comp, const struct layer *layer);

/* Gives the worker's layer that has such a path and its header, or NULL. */
const struct layer *layer_at(const char *path, struct span *ret_header);

/* Frees the layers that have been unused for longest, until the rest fit the worker's memory. */
void layers_trim(void);
