/* A result, as the library holds it. */
#pragma once

#include "client/include/jitc.h"
#include "client/lib/batch/slab.h"
#include "proto/format/record.h"
#include "proto/limits.h"

struct jitc_result {
    struct slab *slab; /* NULL if it is from malloc() */
    size_t size;
    struct digest key;
    uint64_t compile_us;

    /* How it was counted. */
    char target[LIMIT_LABEL_BYTES + 1]; /* for a blob, its driver */
    bool hit;
    bool was_mapped;
    uint64_t saved_us;
    _Atomic bool is_retracted;

    struct record record;
    _Atomic(struct decoded_program *) decoded; /* on first use */
    _Alignas(16) char bytes[];
};

/* Copies @record, and checks the copy. @slabs may be NULL. Returns 0, -ENOMEM or -EBADMSG. */
int result_new(struct slabs *slabs, const struct digest *key, struct span target,
               struct span record, uint64_t compile_us, jitc_result **ret_result);

void result_set_hit(jitc_result *result, uint64_t waited_us);

/* 0, or JITC_ERROR_REJECTED. */
int result_code(const jitc_result *result);

DEFINE_CLEANUP(jitc_result *, jitc_result_free)
