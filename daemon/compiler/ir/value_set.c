#include "daemon/compiler/ir/value_set.h"

void value_set_add(struct value_set **set, struct arena *arena, LLVMValueRef value)
{
    if (value_set_has(*set, value))
        return;
    struct value_set *member = ARENA_NEW(arena, struct value_set, 1);
    member->value = value;
    HASH_ADD_PTR(*set, value, member);
}

bool value_set_has(struct value_set *set, LLVMValueRef value)
{
    struct value_set *member = NULL;
    HASH_FIND_PTR(set, &value, member);
    return member != NULL;
}

void value_set_clear(struct value_set **set)
{
    HASH_CLEAR(hh, *set);
}
