/* --compiler=jitc: what the adapters share when they ask jitc's own compiler for a build. */
#pragma once

#include "client/include/jitc.h"
#include "proto/format/file_list.h"

bool own_compiler_is_wanted(void);

/* What the compiler made of a request. Start with zeros. */
struct own_build {
    jitc_result *result;      /* NULL if the compile failed; a rejected source has one */
    struct file_list lookups; /* the paths that the result depends on */
};

/* Compiles @request through the cache. Returns NULL, or why the vendor's compiler has to do it.
 * The reason and the lookups live in @arena. */
const char *own_compile(const jitc_request *request, struct arena *arena, struct own_build *build);

/* Frees a result that does not serve for @reason, and takes back its hit. */
void own_discard(jitc_result **result, const char *reason);
