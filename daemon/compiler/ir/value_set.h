/* A set of LLVM values that keeps the order of their addition, so that it can serve as a list of
 * work: a loop over it also meets what the loop adds. NULL is an empty set. */
#pragma once

#include "proto/base/arena.h"

#include <llvm-c/Core.h>
#include <uthash.h>

struct value_set {
    LLVMValueRef value;
    UT_hash_handle hh;
};

#define FOR_EACH_MEMBER(member, set)                                                               \
    for (const struct value_set *member = (set); member; member = member->hh.next)

/* The members live in @arena. */
void value_set_add(struct value_set **set, struct arena *arena, LLVMValueRef value);
bool value_set_has(struct value_set *set, LLVMValueRef value);
void value_set_clear(struct value_set **set);
