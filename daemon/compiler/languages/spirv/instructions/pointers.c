/* Instructions that make pointers, which carry the layout of what they point to. */
#include "daemon/compiler/languages/spirv/translate/translate.h"
#include "proto/abi/jitc-shader.h"

static LLVMValueRef index_operand(struct spirv *s, unsigned n)
{
    LLVMValueRef index = operand(s, n);

    if (LLVMGetTypeKind(LLVMTypeOf(index)) != LLVMIntegerTypeKind)
        spirv_fail(s, "an index is not an integer");
    return index;
}

static void step_into_buffer(struct spirv *s, struct value *pointer, LLVMValueRef index)
{
    LLVMValueRef descriptor = build_index(s, pointer->llvm, index, sizeof(jitc_descriptor));

    pointer->llvm =
        build_load(s, LLVMTypeOf(descriptor), descriptor, offsetof(jitc_descriptor, address));
    pointer->buffer_size = build_load(s, s->i64, descriptor, offsetof(jitc_descriptor, size));
    pointer->pointee = pointer->pointee->element;
}

static void step(struct spirv *s, struct value *pointer, unsigned n)
{
    const struct type *type = pointer->pointee;

    pointer->buffer_size = NULL;
    if (type_is_descriptor_table(type, pointer->type->storage)) {
        if (!LLVMGetInsertBlock(s->builder))
            spirv_fail(s, "a buffer's address is not a constant");
        step_into_buffer(s, pointer, index_operand(s, n));
    } else if (type->kind == TYPE_STRUCT) {
        uint32_t index = (uint32_t)constant_integer(s, word(s, n));

        pointer->pointee = type_child(s, type, index);
        pointer->llvm = build_offset(s, pointer->llvm, type_child_offset(type, index));
        pointer->is_volatile |= memory_is_volatile(type->members[index].decorations);
    } else if (type_is_composite(type)) {
        pointer->pointee = type->element;
        pointer->llvm = build_index(s, pointer->llvm, index_operand(s, n), type->stride);
    } else {
        spirv_fail(s, "%s has no elements", type_name(s, type));
    }
}

static struct value access_chain(struct spirv *s, bool has_element)
{
    struct value pointer = operand_pointer(s, 0);

    if (has_element)
        pointer.llvm = build_index(s, pointer.llvm, index_operand(s, 1), pointer.type->stride);
    for (unsigned n = 1 + has_element; n < s->at->count; n++)
        step(s, &pointer, n);

    pointer.type = result_type(s);
    if (pointer.type->llvm != LLVMTypeOf(pointer.llvm))
        spirv_fail(s, "an access chain changes the storage class");
    return pointer;
}

struct value pointer_translate(struct spirv *s)
{
    switch (s->at->opcode) {
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
        return access_chain(s, false);
    case SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain:
        return access_chain(s, true);
    case SpvOpImageTexelPointer:
        return image_texel_pointer(s);
    case SpvOpCopyObject:
        return operand_value(s, 0);
    default:
        return (struct value){ 0 };
    }
}
