/* Counts the instructions that a function would have with all its calls inlined. */
#pragma once

#include "daemon/compiler/ir/module.h"
#include "proto/base/arena.h"

/* A counter remembers each function's size, so the functions must not change while it is in use. */
struct size_counter {
    bool heeds_noinline; /* A function that is marked noinline then has an infinite size. */
    struct arena arena;
    struct known_size *known;
};

/* A recursive call counts as one instruction. */
double inlined_size(struct size_counter *counter, LLVMValueRef function);
void size_counter_free(struct size_counter *counter);
