/* Nearly every instruction of OpenCL.std calls the builtin that has its name in the grammar. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#include <limits.h>
#include <spirv/unified1/OpenCL.std.h>

static const char *builtin_name(struct spirv *s, uint32_t opcode)
{
    const char *name = spirv_name(s, "OpenCL.std", opcode);

    switch (opcode) {
    case OpenCLstd_FClamp:
        return "clamp";
    case OpenCLstd_FMax_common:
        return "max";
    case OpenCLstd_FMin_common:
        return "min";
    default:
        return strncmp(name, "s_", 2) == 0 || strncmp(name, "u_", 2) == 0 ? name + 2 : name;
    }
}

/* SPIR-V's integers have no sign here: the instruction says which overload is meant. */
static unsigned unsigned_operands(struct spirv *s, uint32_t opcode)
{
    switch (opcode) {
    case OpenCLstd_Nan:
        return 1U << 0;
    case OpenCLstd_S_Upsample:
    case OpenCLstd_Shuffle:
        return 1U << 1;
    case OpenCLstd_Shuffle2:
        return 1U << 2;
    default:
        return strncmp(spirv_name(s, "OpenCL.std", opcode), "u_", 2) == 0 ? UINT_MAX : 0;
    }
}

static LLVMValueRef call_printf(struct spirv *s, LLVMValueRef *operands, unsigned n)
{
    LLVMTypeRef format = LLVMPointerTypeInContext(s->context, SPACE_CONSTANT);
    LLVMTypeRef type = LLVMFunctionType(s->i32, &format, 1, true);
    LLVMValueRef function = LLVMGetOrInsertFunction(s->module, "printf", strlen("printf"), type);

    /* The arguments are promoted as in C, since a producer of SPIR-V need not have done that. */
    for (unsigned i = 1; i < n; i++)
        if (LLVMTypeOf(operands[i]) == s->f16 || LLVMTypeOf(operands[i]) == s->f32)
            operands[i] = build_resize(s, operands[i], s->f64, true);
    return LLVMBuildCall2(s->builder, type, function, operands, n, "");
}

static LLVMValueRef call_with_pointer(struct spirv *s, const char *name, LLVMValueRef *operands,
                                      unsigned n)
{
    struct value pointer = operand_pointer(s, n - 1);
    LLVMValueRef second,
        first = builtin_math_pair(s, name, operands, n - 1, pointer.pointee->llvm, &second);

    memory_store_through(s, pointer, second);
    return first;
}

LLVMValueRef opencl_std_translate(struct spirv *s, uint32_t opcode)
{
    LLVMValueRef moved = opencl_memory_translate_extended(s, opcode);
    unsigned n = s->at->count;

    if (moved || n == 0)
        return moved;

    LLVMValueRef *operands = NEW(s, LLVMValueRef, n);
    for (unsigned i = 0; i < n; i++)
        operands[i] = operand(s, i);

    switch (opcode) {
    case OpenCLstd_Printf:
        return call_printf(s, operands, n);
    case OpenCLstd_Ctz: /* OpenCL C 1.2's library lacks ctz(). */
        return build_intrinsic(s, "cttz", VALUES(operands[0], int_constant(s->i1, 0)));
    case OpenCLstd_Fract:
    case OpenCLstd_Frexp:
    case OpenCLstd_Lgamma_r:
    case OpenCLstd_Modf:
    case OpenCLstd_Remquo:
    case OpenCLstd_Sincos:
        return call_with_pointer(s, builtin_name(s, opcode), operands, n);
    default:
        return builtin_call(s, builtin_name(s, opcode),
                            (struct signature){ .unsigned_mask = unsigned_operands(s, opcode) },
                            result_type(s)->llvm, operands, n);
    }
}
