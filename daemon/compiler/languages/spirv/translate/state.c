/* Most of a shader's global variables belong to one invocation, or come from the kernel's
 * arguments. The wrapper puts their addresses in a table, the state, that is passed down to every
 * function. It has the flags and the lane, and then an address and a size for each variable. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#define LANE_OFFSET 4
#define SLOT_SIZE 16
#define SLOT_BUFFER_SIZE 8

static uint64_t slot_of(const struct variable *variable)
{
    return (variable->index + 1ULL) * SLOT_SIZE;
}

void state_create(struct spirv *s, LLVMValueRef lane)
{
    s->body.state =
        build_temporary(s, LLVMArrayType2(s->i8, (s->n_variables + 1ULL) * SLOT_SIZE), SLOT_SIZE);
    build_store(s, lane, s->body.state, LANE_OFFSET);
    state_set_flag(s, INVOCATION_HELPER, int_constant(s->i1, 0));
    state_set_flag(s, INVOCATION_DISCARDED, int_constant(s->i1, 0));
}

static LLVMValueRef state(struct spirv *s)
{
    if (!s->body.state)
        spirv_fail(s, "this can only be done in a shader's function");
    return s->body.state;
}

void state_set_variable(struct spirv *s, const struct variable *variable, LLVMValueRef address,
                        LLVMValueRef size)
{
    build_store(s, address, state(s), slot_of(variable));
    if (size)
        build_store(s, size, state(s), slot_of(variable) + SLOT_BUFFER_SIZE);
}

LLVMValueRef state_lane(struct spirv *s)
{
    return build_load(s, s->i32, state(s), LANE_OFFSET);
}

LLVMValueRef state_flag(struct spirv *s, enum invocation_flag flag)
{
    return build_load(s, s->i1, state(s), flag);
}

LLVMValueRef state_set_flag(struct spirv *s, enum invocation_flag flag, LLVMValueRef value)
{
    return build_store(s, value, state(s), flag);
}

void state_load_variable(struct spirv *s, const struct variable *variable, struct value *address)
{
    address->llvm = build_load(s, address->type->llvm, state(s), slot_of(variable));
    if (variable->length_is_queried)
        address->buffer_size =
            build_load(s, s->i64, state(s), slot_of(variable) + SLOT_BUFFER_SIZE);
}
