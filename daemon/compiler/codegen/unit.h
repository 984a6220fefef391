/* Optimizing and emitting one unit of a program. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

struct unit {
    LLVMMemoryBufferRef bitcode;
    struct digest key; /* if parts are cached */
    bool was_stored;

    /* These hold the unit between unit_optimize() and unit_emit(). */
    struct diagnostics diagnostics;
    LLVMContextRef context;
    LLVMModuleRef module; /* NULL if there is nothing to emit */

    struct buffer output; /* an object, assembly or optimized bitcode, as the request asks */
    struct buffer log;
    bool failed;
    bool lacks_builtin;
    bool had_pooled_generator;
};

/* The two steps from the bitcode of @unit to its output. Any thread may call either. */
void unit_optimize(const struct compilation *comp, struct unit *unit);
void unit_emit(const struct compilation *comp, struct unit *unit);

/* Returns a digest of everything that the output of those two steps depends on. */
struct digest unit_key(const struct compilation *comp, const struct unit *unit);

void unit_free(struct unit *unit);
