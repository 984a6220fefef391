#include "daemon/compiler/languages/spirv/translate/translate.h"

/* Vulkan and OpenCL both allow this error, in ulps, for a division of floats. */
#define DIVISION_ERROR 2.5

LLVMTypeRef float_type(const struct spirv *s, unsigned bits)
{
    return bits == 16 ? s->f16 : bits == 32 ? s->f32 : s->f64;
}

static bool is_vector(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

unsigned width_of(LLVMTypeRef type)
{
    return is_vector(type) ? LLVMGetVectorSize(type) : 1;
}

unsigned bits_of(LLVMTypeRef type)
{
    switch (LLVMGetTypeKind(ir_lane_type(type))) {
    case LLVMIntegerTypeKind:
        return LLVMGetIntTypeWidth(ir_lane_type(type));
    case LLVMHalfTypeKind:
        return 16;
    case LLVMFloatTypeKind:
        return 32;
    default:
        return 64;
    }
}

bool is_real(LLVMTypeRef type)
{
    LLVMTypeKind kind = LLVMGetTypeKind(ir_lane_type(type));

    return kind == LLVMHalfTypeKind || kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind;
}

static LLVMValueRef repeated(LLVMValueRef constant, LLVMTypeRef shape)
{
    LLVMValueRef parts[MAX_COMPONENTS];

    for (unsigned i = 0; i < width_of(shape); i++)
        parts[i] = constant;
    return is_vector(shape) ? LLVMConstVector(parts, width_of(shape)) : constant;
}

LLVMValueRef int_constant(LLVMTypeRef type, uint64_t value)
{
    return ir_splat(type, value & UINT64_MAX >> (64 - MIN(bits_of(type), 64)));
}

LLVMValueRef real_constant(LLVMTypeRef type, double value)
{
    return repeated(LLVMConstReal(ir_lane_type(type), value), type);
}

LLVMValueRef int_like(LLVMValueRef model, int64_t value)
{
    return int_constant(LLVMTypeOf(model), (uint64_t)value);
}

LLVMValueRef real_like(LLVMValueRef model, double value)
{
    return real_constant(LLVMTypeOf(model), value);
}

LLVMValueRef int32(const struct spirv *s, uint32_t value)
{
    return int_constant(s->i32, value);
}

LLVMValueRef build_splat(struct spirv *s, LLVMValueRef value, LLVMTypeRef shape)
{
    if (!is_vector(shape) || is_vector(LLVMTypeOf(value)))
        return value;

    LLVMValueRef nothing = LLVMGetPoison(ir_shaped_like(shape, LLVMTypeOf(value)));
    return LLVMBuildShuffleVector(s->builder, build_with_part(s, nothing, 0, value), nothing,
                                  LLVMConstNull(ir_shaped_like(shape, s->i32)), "");
}

static void match(struct spirv *s, LLVMValueRef *a, LLVMValueRef *b)
{
    *a = build_splat(s, *a, LLVMTypeOf(*b));
    *b = build_splat(s, *b, LLVMTypeOf(*a));
    if (LLVMTypeOf(*a) != LLVMTypeOf(*b))
        spirv_fail(s, "the operands' types differ");
}

static void relax_precision(struct spirv *s, LLVMValueRef instruction, LLVMOpcode opcode)
{
    /* A kernel says where to fuse with mad() and fma(); a shader only says where not to. */
    bool precise = s->at && s->at->id && decoration_get(s, s->at->id, SpvDecorationNoContraction);

    if (!s->is_opencl && !precise)
        LLVMSetFastMathFlags(instruction, LLVMFastMathAllowContract);

    if (opcode == LLVMFDiv && !s->is_opencl && bits_of(LLVMTypeOf(instruction)) == 32) {
        LLVMMetadataRef error = LLVMValueAsMetadata(real_constant(s->f32, DIVISION_ERROR));

        LLVMSetMetadata(
            instruction, metadata_kind(s->context, "fpmath"),
            LLVMMetadataAsValue(s->context, LLVMMDNodeInContext2(s->context, &error, 1)));
    }
}

LLVMValueRef build_binary(struct spirv *s, LLVMOpcode opcode, LLVMValueRef a, LLVMValueRef b)
{
    match(s, &a, &b);

    LLVMValueRef result = LLVMBuildBinOp(s->builder, opcode, a, b, "");
    if (LLVMIsAInstruction(result) && is_real(LLVMTypeOf(result)))
        relax_precision(s, result, opcode);
    return result;
}

LLVMValueRef build_icmp(struct spirv *s, LLVMIntPredicate predicate, LLVMValueRef a, LLVMValueRef b)
{
    match(s, &a, &b);
    return LLVMBuildICmp(s->builder, predicate, a, b, "");
}

LLVMValueRef build_fcmp(struct spirv *s, LLVMRealPredicate predicate, LLVMValueRef a,
                        LLVMValueRef b)
{
    match(s, &a, &b);
    return LLVMBuildFCmp(s->builder, predicate, a, b, "");
}

LLVMValueRef build_nonzero(struct spirv *s, LLVMValueRef integer)
{
    return build_icmp(s, LLVMIntNE, integer, LLVMConstNull(LLVMTypeOf(integer)));
}

LLVMValueRef build_select(struct spirv *s, LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b)
{
    match(s, &a, &b);
    return LLVMBuildSelect(s->builder, condition, a, b, "");
}

LLVMValueRef build_bitcast(struct spirv *s, LLVMValueRef value, LLVMTypeRef type)
{
    return LLVMBuildBitCast(s->builder, value, type, "");
}

LLVMValueRef build_resize(struct spirv *s, LLVMValueRef value, LLVMTypeRef scalar, bool is_signed)
{
    LLVMTypeRef type = ir_shaped_like(LLVMTypeOf(value), ir_lane_type(scalar));
    LLVMTypeKind from = LLVMGetTypeKind(ir_lane_type(LLVMTypeOf(value)));

    if (is_real(type) ? !is_real(LLVMTypeOf(value)) : from != LLVMIntegerTypeKind)
        spirv_fail(s, "an operand is not %s", is_real(type) ? "a float" : "an integer");
    return is_real(type) ? LLVMBuildFPCast(s->builder, value, type, "")
                         : LLVMBuildIntCast2(s->builder, value, type, is_signed, "");
}

/* Returns 0 for a scalar. */
static uint64_t count_parts(struct spirv *s, LLVMTypeRef type, unsigned index)
{
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    uint64_t n = kind == LLVMVectorTypeKind   ? LLVMGetVectorSize(type)
                 : kind == LLVMArrayTypeKind  ? LLVMGetArrayLength2(type)
                 : kind == LLVMStructTypeKind ? LLVMCountStructElementTypes(type)
                                              : 0;

    if (index >= n && (n || kind == LLVMArrayTypeKind || kind == LLVMStructTypeKind))
        spirv_fail(s, "a value has no element %u", index);
    return n;
}

LLVMValueRef build_part(struct spirv *s, LLVMValueRef whole, unsigned index)
{
    if (!count_parts(s, LLVMTypeOf(whole), index))
        return whole;
    return is_vector(LLVMTypeOf(whole))
               ? LLVMBuildExtractElement(s->builder, whole, int32(s, index), "")
               : LLVMBuildExtractValue(s->builder, whole, index, "");
}

LLVMValueRef build_with_part(struct spirv *s, LLVMValueRef whole, unsigned index, LLVMValueRef part)
{
    if (!count_parts(s, LLVMTypeOf(whole), index))
        return part;
    return is_vector(LLVMTypeOf(whole))
               ? LLVMBuildInsertElement(s->builder, whole, part, int32(s, index), "")
               : LLVMBuildInsertValue(s->builder, whole, part, index, "");
}

LLVMValueRef build_whole(struct spirv *s, LLVMTypeRef type, const LLVMValueRef *parts, size_t n)
{
    LLVMValueRef whole = LLVMConstNull(type);

    for (unsigned i = 0; i < n; i++)
        whole = build_with_part(s, whole, i, parts[i]);
    return whole;
}

LLVMValueRef build_reduce(struct spirv *s, LLVMOpcode opcode, LLVMValueRef vector)
{
    LLVMValueRef total = build_part(s, vector, 0);

    for (unsigned i = 1; i < width_of(LLVMTypeOf(vector)); i++)
        total = build_binary(s, opcode, total, build_part(s, vector, i));
    return total;
}

LLVMValueRef build_dot(struct spirv *s, LLVMValueRef a, LLVMValueRef b)
{
    LLVMValueRef total = real_mul(s, build_part(s, a, 0), build_part(s, b, 0));

    /* Products are taken one by one, so that each can fuse with its sum. */
    for (unsigned i = 1; i < width_of(LLVMTypeOf(a)); i++)
        total = real_add(s, total, real_mul(s, build_part(s, a, i), build_part(s, b, i)));
    return total;
}

void build_attribute(struct spirv *s, LLVMValueRef function, LLVMAttributeIndex index,
                     const char *name, uint64_t value)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));

    LLVMAddAttributeAtIndex(function, index, LLVMCreateEnumAttribute(s->context, kind, value));
}

LLVMValueRef build_nothing(struct spirv *s)
{
    return LLVMGetPoison(s->none);
}

LLVMValueRef build_call(struct spirv *s, const char *name, LLVMTypeRef result,
                        LLVMValueRef *arguments, size_t n)
{
    LLVMTypeRef *parameters = NEW(s, LLVMTypeRef, n);

    for (size_t i = 0; i < n; i++)
        parameters[i] = LLVMTypeOf(arguments[i]);

    LLVMTypeRef type = LLVMFunctionType(result, parameters, (unsigned)n, false);
    LLVMValueRef function = LLVMGetNamedFunction(s->module, name);
    if (!function) {
        function = LLVMAddFunction(s->module, name, type);
        function_mark(function, "convergent");
        function_mark(function, "nounwind");
    }
    if (LLVMGlobalGetValueType(function) != type)
        spirv_fail(s, "%s is called with the wrong types", name);
    return LLVMBuildCall2(s->builder, type, function, arguments, (unsigned)n, "");
}

LLVMValueRef build_intrinsic(struct spirv *s, const char *name, LLVMValueRef *arguments, size_t n)
{
    const char *full_name = spirv_format(s, "llvm.%s", name);
    LLVMTypeRef overload = LLVMTypeOf(arguments[0]);
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(
        s->module, LLVMLookupIntrinsicID(full_name, strlen(full_name)), &overload, 1);

    return LLVMBuildCall2(s->builder, LLVMGlobalGetValueType(function), function, arguments,
                          (unsigned)n, "");
}

LLVMValueRef build_temporary(struct spirv *s, LLVMTypeRef type, unsigned align)
{
    LLVMBasicBlockRef here = LLVMGetInsertBlock(s->builder);

    LLVMPositionBuilderAtEnd(s->builder, s->body.prologue);
    LLVMValueRef address = LLVMBuildAlloca(s->builder, type, "");
    LLVMSetAlignment(address, MAX(align, LLVMGetAlignment(address)));
    LLVMPositionBuilderAtEnd(s->builder, here);
    return address;
}

LLVMValueRef build_index(struct spirv *s, LLVMValueRef address, LLVMValueRef index, uint64_t stride)
{
    return LLVMBuildGEP2(s->builder, LLVMArrayType2(s->i8, stride), address, &index, 1, "");
}

LLVMValueRef build_offset(struct spirv *s, LLVMValueRef address, uint64_t offset)
{
    LLVMValueRef index = int_constant(s->i64, offset);

    return offset ? LLVMBuildGEP2(s->builder, s->i8, address, &index, 1, "") : address;
}

LLVMValueRef build_load(struct spirv *s, LLVMTypeRef type, LLVMValueRef address, uint64_t offset)
{
    return LLVMBuildLoad2(s->builder, type, build_offset(s, address, offset), "");
}

LLVMValueRef build_store(struct spirv *s, LLVMValueRef value, LLVMValueRef address, uint64_t offset)
{
    return LLVMBuildStore(s->builder, value, build_offset(s, address, offset));
}

LLVMBasicBlockRef build_block(struct spirv *s)
{
    return LLVMAppendBasicBlockInContext(s->context, s->body.llvm, "");
}

struct conditional build_if(struct spirv *s, LLVMValueRef condition)
{
    if (!condition)
        return (struct conditional){ 0 };

    LLVMBasicBlockRef then = build_block(s);
    struct conditional conditional = { .before = LLVMGetInsertBlock(s->builder),
                                       .after = build_block(s) };

    LLVMBuildCondBr(s->builder, condition, then, conditional.after);
    LLVMPositionBuilderAtEnd(s->builder, then);
    return conditional;
}

LLVMValueRef build_end_if(struct spirv *s, struct conditional conditional, LLVMValueRef value)
{
    if (!conditional.after)
        return value;

    LLVMBasicBlockRef from[] = { LLVMGetInsertBlock(s->builder), conditional.before };
    if (!LLVMGetBasicBlockTerminator(from[0]))
        LLVMBuildBr(s->builder, conditional.after);
    LLVMPositionBuilderAtEnd(s->builder, conditional.after);
    if (LLVMTypeOf(value) == s->none)
        return value;

    LLVMValueRef phi = LLVMBuildPhi(s->builder, LLVMTypeOf(value), "");
    LLVMAddIncoming(phi, (LLVMValueRef[]){ value, LLVMConstNull(LLVMTypeOf(value)) }, from, 2);
    return phi;
}
