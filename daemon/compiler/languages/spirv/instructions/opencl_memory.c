/* OpenCL's vloadn(), vstoren() and asynchronous copies. They are built in place, so that they work
 * in every address space, the generic one included. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#include <spirv/unified1/OpenCL.std.h>

enum { COPY_SCOPE, COPY_DESTINATION, COPY_SOURCE, COPY_COUNT, COPY_STRIDE, COPY_EVENT };

/* The operands at @n are an offset, which counts vectors like @shape, and a pointer to their
 * scalars. */
static LLVMValueRef vector_address(struct spirv *s, unsigned n, LLVMTypeRef shape, bool padded)
{
    struct value pointer = operand_pointer(s, n + 1);
    unsigned width = padded && width_of(shape) == 3 ? 4 : width_of(shape);

    if (!pointer.pointee->bits)
        spirv_fail(s, "vectors cannot be moved through a pointer to %s",
                   type_name(s, pointer.pointee));
    return build_index(s, pointer.llvm, build_resize(s, operand(s, n), s->i64, false),
                       width * pointer.pointee->size);
}

static LLVMValueRef load_vector(struct spirv *s, bool padded)
{
    LLVMTypeRef type = result_type(s)->llvm;
    LLVMValueRef address = vector_address(s, 0, type, padded);
    const struct type *scalar = operand_pointer(s, 1).pointee;
    LLVMValueRef vector = build_load(s, ir_shaped_like(type, scalar->llvm), address, 0);

    LLVMSetAlignment(vector, scalar->align);
    return build_resize(s, vector, type, true);
}

static LLVMValueRef store_vector(struct spirv *s, LLVMValueRef vector, bool padded)
{
    LLVMValueRef store =
        build_store(s, vector, vector_address(s, 1, LLVMTypeOf(vector), padded), 0);

    LLVMSetAlignment(store, operand_pointer(s, 2).pointee->align);
    return store;
}

/* The builtin library rounds the halves into private memory, from where they are copied. */
static LLVMValueRef store_halves(struct spirv *s, bool padded)
{
    LLVMValueRef data = operand(s, 0);
    LLVMTypeRef type = ir_shaped_like(LLVMTypeOf(data), s->f16);
    LLVMValueRef rounded = build_temporary(s, type, 1);
    const char *name = spirv_format(
        s, "vstore_half%s%s", width_of(type) > 1 ? spirv_format(s, "%u", width_of(type)) : "",
        s->at->count > 3 ? conversion_rounding_suffix(s, word(s, 3)) : "");

    builtin_call(s, name, (struct signature){ .unsigned_mask = 1U << 1, .pointee = s->f16 },
                 s->none, VALUES(data, int_constant(s->i64, 0), rounded));
    return store_vector(s, build_load(s, type, rounded, 0), padded);
}

LLVMValueRef opencl_memory_translate_extended(struct spirv *s, uint32_t opcode)
{
    switch (opcode) {
    case OpenCLstd_Vloadn:
    case OpenCLstd_Vload_half:
    case OpenCLstd_Vload_halfn:
    case OpenCLstd_Vloada_halfn:
        return load_vector(s, opcode == OpenCLstd_Vloada_halfn);
    case OpenCLstd_Vstoren:
        return store_vector(s, operand(s, 0), false);
    case OpenCLstd_Vstore_half:
    case OpenCLstd_Vstore_half_r:
    case OpenCLstd_Vstore_halfn:
    case OpenCLstd_Vstore_halfn_r:
        return store_halves(s, false);
    case OpenCLstd_Vstorea_halfn:
    case OpenCLstd_Vstorea_halfn_r:
        return store_halves(s, true);
    case OpenCLstd_Prefetch: /* A prefetch is only a hint. */
        return build_nothing(s);
    default:
        return NULL;
    }
}

static void copy_element(struct spirv *s, LLVMValueRef index)
{
    struct value to = operand_pointer(s, COPY_DESTINATION), from = operand_pointer(s, COPY_SOURCE);
    LLVMValueRef strided =
        int_mul(s, index, build_resize(s, operand(s, COPY_STRIDE), s->i64, false));
    bool gathers = to.type->storage == SpvStorageClassWorkgroup;
    uint64_t size = type_padded_size(to.pointee);

    to.llvm = build_index(s, to.llvm, gathers ? index : strided, size);
    from.llvm = build_index(s, from.llvm, gathers ? strided : index, size);
    LLVMBuildMemCpy(s->builder, to.llvm, to.pointee->align, from.llvm, to.pointee->align,
                    int_constant(s->i64, size));
}

/* Each work-item copies its share at once, so that waiting for the event is a barrier. */
static LLVMValueRef copy_in_group(struct spirv *s)
{
    LLVMValueRef count = build_resize(s, operand(s, COPY_COUNT), s->i64, false),
                 first = builtin_local_index(s);
    LLVMValueRef group_size = build_reduce(s, LLVMMul, builtin_dimensions(s, "get_local_size"));
    LLVMBasicBlockRef from[2] = { LLVMGetInsertBlock(s->builder) }, loop = build_block(s);

    LLVMBuildBr(s->builder, loop);
    LLVMPositionBuilderAtEnd(s->builder, loop);
    LLVMValueRef index = LLVMBuildPhi(s->builder, s->i64, "");

    struct conditional more = build_if(s, build_icmp(s, LLVMIntULT, index, count));
    copy_element(s, index);
    from[1] = LLVMGetInsertBlock(s->builder);
    LLVMAddIncoming(index, (LLVMValueRef[]){ first, int_add(s, index, group_size) }, from, 2);
    build_end_if(s, more, LLVMBuildBr(s->builder, loop));
    return operand(s, COPY_EVENT);
}

LLVMValueRef opencl_memory_translate(struct spirv *s)
{
    SpvOp opcode = s->at->opcode;

    if (opcode != SpvOpGroupAsyncCopy && opcode != SpvOpGroupWaitEvents)
        return NULL;
    if (constant_integer(s, word(s, COPY_SCOPE)) != SpvScopeWorkgroup)
        spirv_fail(s, "%s is supported only for a work-group",
                   spirv_name(s, "instruction", opcode));
    return opcode == SpvOpGroupAsyncCopy ? copy_in_group(s) : builtin_barrier(s);
}
