#include "daemon/compiler/ir/inlined_size.h"

#include <math.h>
#include <uthash.h>

/* An estimate need not follow calls further than this, and the stack might not hold more. */
#define MAX_CALL_DEPTH 64

struct known_size {
    LLVMValueRef function;
    double instructions;
    UT_hash_handle hh;
};

static double count(struct size_counter *counter, LLVMValueRef function, unsigned depth)
{
    if (LLVMIsAGlobalAlias(function))
        function = LLVMAliasGetAliasee(function);
    if (!LLVMIsAFunction(function) || LLVMIsDeclaration(function))
        return 0;

    struct known_size *size = NULL;
    HASH_FIND_PTR(counter->known, &function, size);
    if (size || depth > MAX_CALL_DEPTH)
        return size ? size->instructions : 0;
    size = ARENA_NEW(&counter->arena, struct known_size, 1);
    size->function = function;
    HASH_ADD_PTR(counter->known, function, size);

    double sum = counter->heeds_noinline && function_is_marked(function, "noinline") ? INFINITY : 0;
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (at, block)
            sum +=
                1 + (LLVMIsACallInst(at) ? count(counter, LLVMGetCalledValue(at), depth + 1) : 0);
    return size->instructions = sum;
}

double inlined_size(struct size_counter *counter, LLVMValueRef function)
{
    return count(counter, function, 0);
}

void size_counter_free(struct size_counter *counter)
{
    HASH_CLEAR(hh, counter->known);
    arena_free(&counter->arena);
}
