/* The programs that `jitcctl warm` is pointed at. */
#pragma once

#include "proto/base/array.h"

struct manifest_item {
    const char *directory; /* the base of its relative paths */
    const char *name;
    const char *options;
};

typedef ARRAY(struct manifest_item) manifest;

/* Appends to @items what @path stands for: the sources under a directory, one source, or the rows
 * of a manifest. A row is FILE, FILE<tab>OPTIONS or LABEL<tab>FILE<tab>OPTIONS, with paths that
 * start from the manifest's directory. Comments, and blanks around a column, are left out. */
void manifest_add(manifest *items, const char *path);
