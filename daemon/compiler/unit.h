/* Optimizing and emitting one unit of a program. */
#pragma once

#include "daemon/compiler/job.h"

struct unit {
    LLVMMemoryBufferRef bitcode;
    struct digest key; /* if parts are cached */
    bool was_stored;

    struct buffer output; /* an object, assembly or optimized bitcode, as the request asks */
    struct buffer log;
    bool failed;
    bool lacks_builtin;
};

/* Makes the output of @unit from its bitcode. Any thread may call. */
void unit_compile(const struct job *job, struct unit *unit);

/* Covers all that unit_compile() depends on. */
struct digest unit_key(const struct job *job, const struct unit *unit);

void unit_free(struct unit *unit);
