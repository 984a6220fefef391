/* lld, in this process and on bytes in memory. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

/* Sets up the files that lld reads and writes, one of which replaces standard output. */
int linker_init(void);

/* In a back end's `load`: lets a link's args name this shared library by @path, which must last. */
int linker_add_library(const char *path, struct span contents);

/* Links ELF @objects into a shared object. @args are more for ld.lld, up to a NULL. */
int linker_link(struct compilation *comp, const char *const *args, const struct span *objects,
                size_t count, struct buffer *binary);
