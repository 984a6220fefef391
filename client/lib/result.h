/* A result, as the library holds it. */
#pragma once

#include "client/include/jitc.h"
#include "proto/format/record.h"

struct jitc_result {
    struct digest key;
    bool hit;
    uint64_t compile_us;
    struct record record;
    _Atomic(struct decoded_program *) decoded; /* on first use */
    _Alignas(16) char bytes[];
};

/* Copies @record and checks the copy. The result is a hit until
 * the caller says otherwise. Returns 0, -ENOMEM or -EBADMSG. */
int result_new(const struct digest *key, struct span record, uint64_t compile_us,
               jitc_result **ret_result);

/* 0, or JITC_ERROR_REJECTED. */
int result_code(const jitc_result *result);

DEFINE_CLEANUP(jitc_result *, jitc_result_free)
