/* Loads, stores and copies. A value whose layout is not LLVM's own moves piece by piece. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#define MAX_SCALARS 65536

/* A constant with more scalars than this is copied from a table, where it can also be indexed. */
#define MAX_STORED_SCALARS 16

struct access {
    LLVMValueRef base;
    unsigned align; /* of the base */
    bool is_volatile;
};

bool memory_is_volatile(const struct decoration *decorations)
{
    return decoration_find(decorations, SpvDecorationVolatile) ||
           decoration_find(decorations, SpvDecorationCoherent);
}

LLVMTypeRef memory_type(struct spirv *s, const struct type *type)
{
    uint64_t size = type_padded_size(type);

    if (type->direct && LLVMABISizeOfType(s->data_layout, type->llvm) >= size)
        return type->llvm;
    return LLVMArrayType2(s->i8, size);
}

static void check_movable(struct spirv *s, const struct type *type)
{
    if (type->n_scalars > MAX_SCALARS || (type_is_composite(type) && type->length > MAX_SCALARS))
        spirv_fail(s, "a value of type %s is too large: the limit is %d scalars",
                   type_name(s, type), MAX_SCALARS);
    if (type->llvm == s->none)
        spirv_fail(s, "%s has no values", type_name(s, type));
}

static LLVMValueRef padding(struct spirv *s, uint64_t size)
{
    return LLVMConstNull(LLVMArrayType2(s->i8, size));
}

LLVMValueRef memory_image(struct spirv *s, const struct type *type, LLVMValueRef value)
{
    if (!LLVMIsConstant(value) || LLVMTypeOf(value) != type->llvm)
        spirv_fail(s, "an initializer is not a constant %s", type_name(s, type));
    if (type->kind == TYPE_BOOL)
        return build_resize(s, value, s->i8, false);
    if (memory_type(s, type) == type->llvm || !type_is_composite(type))
        return value;

    check_movable(s, type);
    LLVMValueRef *fields = NEW(s, LLVMValueRef, 2 * (size_t)type->length + 1);
    uint64_t end = 0;
    unsigned n = 0;

    for (uint32_t i = 0; i < type->length; i++) {
        uint64_t offset = type_child_offset(type, i);

        if (offset < end)
            spirv_fail(s, "the layout of a constant %s is not supported", type_name(s, type));
        fields[n++] = padding(s, offset - end);
        fields[n++] = memory_image(s, type_child(s, type, i), LLVMGetAggregateElement(value, i));
        end = offset + LLVMABISizeOfType(s->data_layout, LLVMTypeOf(fields[n - 1]));
    }
    fields[n++] = padding(s, type_padded_size(type) - MIN(end, type_padded_size(type)));
    return LLVMConstStructInContext(s->context, fields, n, true);
}

static LLVMValueRef qualified(LLVMValueRef instruction, const struct access *access,
                              uint64_t offset)
{
    uint64_t both = access->align | offset;

    LLVMSetAlignment(instruction, (unsigned)(both & -both));
    LLVMSetVolatile(instruction, access->is_volatile);
    return instruction;
}

static LLVMValueRef load(struct spirv *s, const struct access *access, const struct type *type,
                         uint64_t offset)
{
    switch (type->kind) {
    case TYPE_BOOL:
        return build_nonzero(s,
                             qualified(build_load(s, s->i8, access->base, offset), access, offset));
    case TYPE_IMAGE:
    case TYPE_SAMPLER:
        return build_offset(s, access->base, offset);
    case TYPE_SAMPLED_IMAGE:
        return build_whole(
            s, type->llvm,
            VALUES(build_offset(s, access->base, offset), build_offset(s, access->base, offset)));
    default:
        break;
    }
    if (type->direct || !type_is_composite(type))
        return qualified(build_load(s, type->llvm, access->base, offset), access, offset);

    LLVMValueRef whole = LLVMConstNull(type->llvm);
    for (uint32_t i = 0; i < type->length; i++)
        whole = build_with_part(
            s, whole, i,
            load(s, access, type_child(s, type, i), offset + type_child_offset(type, i)));
    return whole;
}

static void store(struct spirv *s, const struct access *access, const struct type *type,
                  uint64_t offset, LLVMValueRef value)
{
    if (type->kind == TYPE_IMAGE || type->kind == TYPE_SAMPLER || type->kind == TYPE_SAMPLED_IMAGE)
        spirv_fail(s, "storing a %s is not supported", type_name(s, type));
    if (type->kind == TYPE_BOOL)
        value = build_resize(s, value, s->i8, false);

    if (type->direct || !type_is_composite(type))
        qualified(build_store(s, value, access->base, offset), access, offset);
    else
        for (uint32_t i = 0; i < type->length; i++)
            store(s, access, type_child(s, type, i), offset + type_child_offset(type, i),
                  build_part(s, value, i));
}

static void store_table(struct spirv *s, const struct access *access, const struct type *type,
                        LLVMValueRef value)
{
    LLVMValueRef size = int_constant(s->i64, type->size);

    if (LLVMIsNull(value)) {
        LLVMBuildMemSet(s->builder, access->base, int_constant(s->i8, 0), size, access->align);
        return;
    }

    LLVMValueRef image = memory_image(s, type, value);
    LLVMValueRef table =
        LLVMAddGlobalInAddressSpace(s->module, LLVMTypeOf(image), "spirv.table", SPACE_GLOBAL);
    LLVMSetInitializer(table, image);
    LLVMSetGlobalConstant(table, true);
    LLVMSetLinkage(table, LLVMInternalLinkage);
    LLVMSetUnnamedAddress(table, LLVMGlobalUnnamedAddr);
    LLVMSetAlignment(
        table, MAX(type->align, LLVMPreferredAlignmentOfType(s->data_layout, LLVMTypeOf(image))));
    LLVMBuildMemCpy(s->builder, access->base, access->align, table, type->align, size);
}

static LLVMValueRef store_whole(struct spirv *s, const struct access *access,
                                const struct type *type, LLVMValueRef value)
{
    /* A copy would also write the gaps of an explicit layout, where a buffer may hold other data.
     */
    bool is_private =
        LLVMGetPointerAddressSpace(LLVMTypeOf(access->base)) == s->dialect->private_space;

    if (LLVMTypeOf(value) != type->llvm)
        spirv_fail(s, "what is stored is not of type %s", type_name(s, type));
    if (LLVMIsConstant(value) && type->n_scalars > MAX_STORED_SCALARS && is_private &&
        !access->is_volatile) {
        store_table(s, access, type, value);
    } else {
        check_movable(s, type);
        store(s, access, type, 0, value);
    }
    return build_nothing(s);
}

static LLVMValueRef load_whole(struct spirv *s, const struct access *access,
                               const struct type *type)
{
    check_movable(s, type);
    return load(s, access, type, 0);
}

LLVMValueRef memory_store(struct spirv *s, const struct type *type, LLVMValueRef address,
                          LLVMValueRef value)
{
    return store_whole(s, &(struct access){ .base = address, .align = type->scalar_align }, type,
                       value);
}

LLVMValueRef memory_allocate(struct spirv *s, const struct type *type, uint32_t initializer)
{
    if (type->size > MAX_VARIABLE_SIZE)
        spirv_fail(s, "a variable of type %s is too large", type_name(s, type));

    LLVMValueRef address = build_temporary(s, memory_type(s, type), type->align);
    /* A shader may read a variable that it has not written, which LLVM would take as undefined. */
    if (initializer)
        memory_store(s, type, address, value_get(s, initializer).llvm);
    else if (!s->is_opencl)
        memory_store(s, type, address, constant_null(s, type));
    return address;
}

uint32_t memory_initializer(const struct instruction *variable)
{
    return variable->count > 1 ? variable->operands[1] : 0;
}

LLVMValueRef memory_may_write(struct spirv *s, struct value pointer)
{
    LLVMValueRef allowed = pointer.may_be_null ? build_nonzero(s, pointer.llvm) : NULL;

    if (!s->has_fragment_shader ||
        LLVMGetPointerAddressSpace(LLVMTypeOf(pointer.llvm)) != SPACE_GLOBAL)
        return allowed;

    LLVMValueRef visible = LLVMBuildNot(s->builder, state_flag(s, INVOCATION_HELPER), "");
    return allowed ? int_and(s, allowed, visible) : visible;
}

/* Reads the memory operands at *@n, if there are any, and moves past them. */
static struct access access_through(struct spirv *s, struct value pointer, unsigned *n)
{
    const uint32_t coherent =
        SpvMemoryAccessMakePointerAvailableMask | SpvMemoryAccessMakePointerVisibleMask;
    struct access access = { pointer.llvm, pointer.pointee->scalar_align, pointer.is_volatile };
    uint32_t mask = *n < s->at->count ? word(s, (*n)++) : 0;

    if (mask & SpvMemoryAccessAlignedMask)
        access.align = word(s, (*n)++);
    if (!access.align || !powerof2(access.align))
        spirv_fail(s, "an alignment of %u is not a power of two", access.align);
    access.is_volatile |= (mask & (SpvMemoryAccessVolatileMask | coherent)) != 0;
    *n += (unsigned)__builtin_popcount(mask & coherent); /* Each has a scope operand. */
    return access;
}

static LLVMValueRef guarded_store(struct spirv *s, struct value pointer,
                                  const struct access *access, LLVMValueRef value)
{
    struct conditional allowed = build_if(s, memory_may_write(s, pointer));

    return build_end_if(s, allowed, store_whole(s, access, pointer.pointee, value));
}

LLVMValueRef memory_store_through(struct spirv *s, struct value pointer, LLVMValueRef value)
{
    unsigned end = s->at->count;
    struct access access = access_through(s, pointer, &end);

    return guarded_store(s, pointer, &access, value);
}

static LLVMValueRef translate_load(struct spirv *s)
{
    struct value pointer = operand_pointer(s, 0);
    unsigned n = 1;
    struct access access = access_through(s, pointer, &n);

    if (type_is_descriptor_table(pointer.pointee, pointer.type->storage))
        spirv_fail(s, "loading a whole array of buffers is not supported");
    LLVMValueRef value = load_whole(s, &access, pointer.pointee);

    /* Shared memory that was never written must give some value, as LLVM's undef would spread. */
    bool is_shared = !s->is_opencl && pointer.type->storage == SpvStorageClassWorkgroup;
    return is_shared ? LLVMBuildFreeze(s->builder, value, "") : value;
}

static LLVMValueRef translate_store(struct spirv *s)
{
    struct value pointer = operand_pointer(s, 0);
    unsigned n = 2;
    struct access access = access_through(s, pointer, &n);

    return guarded_store(s, pointer, &access, operand(s, 1));
}

static LLVMValueRef translate_copy(struct spirv *s, bool sized)
{
    struct value target = operand_pointer(s, 0), source = operand_pointer(s, 1);
    unsigned first = sized ? 3 : 2, n = first;
    struct access to = access_through(s, target, &n);

    /* One set of memory operands serves both pointers. */
    if (n >= s->at->count)
        n = first;
    struct access from = access_through(s, source, &n);

    if (!sized)
        return guarded_store(s, target, &to, load_whole(s, &from, source.pointee));
    return LLVMBuildMemCpy(s->builder, to.base, to.align, from.base, from.align,
                           build_resize(s, operand(s, 2), s->i64, false));
}

static LLVMValueRef translate_variable(struct spirv *s)
{
    const struct type *pointer = result_type(s);
    uint32_t align = decoration_value(s, s->at->id, SpvDecorationAlignment, 1);

    if (pointer->kind != TYPE_POINTER)
        spirv_fail(s, "a variable is not a pointer");

    LLVMValueRef address = memory_allocate(s, pointer->element, memory_initializer(s->at));
    LLVMSetAlignment(address, MAX(LLVMGetAlignment(address), powerof2(align) ? align : 1));
    return address;
}

static LLVMValueRef translate_array_length(struct spirv *s)
{
    struct value buffer = operand_pointer(s, 0);
    const struct type *array = type_child(s, buffer.pointee, word(s, 1));

    if (!buffer.buffer_size || !array->stride)
        spirv_fail(
            s, "OpArrayLength is supported only on a binding, not on a pointer that was passed on");

    LLVMValueRef offset = int_constant(s->i64, type_child_offset(buffer.pointee, word(s, 1)));
    LLVMValueRef bytes = build_intrinsic(s, "usub.sat", VALUES(buffer.buffer_size, offset));
    return build_resize(s, build_binary(s, LLVMUDiv, bytes, int_constant(s->i64, array->stride)),
                        s->i32, false);
}

LLVMValueRef memory_translate(struct spirv *s)
{
    switch (s->at->opcode) {
    case SpvOpVariable:
        return translate_variable(s);
    case SpvOpLoad:
        return translate_load(s);
    case SpvOpStore:
        return translate_store(s);
    case SpvOpCopyMemory:
    case SpvOpCopyMemorySized:
        return translate_copy(s, s->at->opcode == SpvOpCopyMemorySized);
    case SpvOpArrayLength:
        return translate_array_length(s);
    default:
        return NULL;
    }
}
