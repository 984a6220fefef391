#include "daemon/compiler/passes/casts.h"

#include "daemon/compiler/ir/edit.h"

#define TO_SIGNED "llvm.fptosi.sat"
#define TO_UNSIGNED "llvm.fptoui.sat"

static void saturate(LLVMBuilderRef builder, LLVMValueRef conversion)
{
    const char *name = LLVMIsAFPToSIInst(conversion) ? TO_SIGNED : TO_UNSIGNED;
    LLVMValueRef value = LLVMGetOperand(conversion, 0);
    LLVMTypeRef types[] = { LLVMTypeOf(conversion), LLVMTypeOf(value) };
    LLVMValueRef intrinsic =
        LLVMGetIntrinsicDeclaration(LLVMGetGlobalParent(ir_function_of(conversion)),
                                    LLVMLookupIntrinsicID(name, strlen(name)), types, 2);
    LLVMPositionBuilderBefore(builder, conversion);
    ir_replace(conversion, LLVMBuildCall2(builder, LLVMGlobalGetValueType(intrinsic), intrinsic,
                                          &value, 1, ""));
}

void casts_saturate(LLVMModuleRef module)
{
    CLEANUP(LLVMDisposeBuilderp)
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    FOR_EACH_FUNCTION (function, module)
        FOR_EACH_INSTRUCTION_OF (instruction, function)
            if (LLVMIsAFPToSIInst(instruction) || LLVMIsAFPToUIInst(instruction))
                saturate(builder, instruction);
}

static void leave_to_hardware(LLVMBuilderRef builder, LLVMValueRef call, LLVMOpcode opcode,
                              unsigned widest)
{
    LLVMValueRef value = LLVMGetOperand(call, 0);
    LLVMTypeRef type = LLVMTypeOf(call);
    unsigned bits = LLVMGetIntTypeWidth(ir_lane_type(type));
    LLVMTypeKind from = LLVMGetTypeKind(ir_lane_type(LLVMTypeOf(value)));
    if (LLVMIsConstant(value) || (bits != 32 && bits != widest) ||
        (from != LLVMFloatTypeKind && from != LLVMDoubleTypeKind))
        return;

    /* The result is frozen, in case the code generator finds a constant that the optimizer did
     * not. */
    LLVMPositionBuilderBefore(builder, call);
    LLVMValueRef result =
        LLVMBuildFreeze(builder, LLVMBuildCast(builder, opcode, value, type, ""), "");
    /* If either type has 64 bits, PTX converts a NaN to the least integer rather than to 0. */
    if (bits == 64 || from == LLVMDoubleTypeKind)
        result = LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealUNO, value, value, ""),
                                 LLVMConstNull(type), result, "");
    ir_replace(call, result);
}

void casts_leave_to_hardware(LLVMModuleRef module, unsigned widest)
{
    CLEANUP(LLVMDisposeBuilderp)
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    FOR_EACH_FUNCTION (function, module) {
        bool is_signed = string_after(value_name(function), TO_SIGNED);
        if (is_signed || string_after(value_name(function), TO_UNSIGNED))
            FOR_EACH_USE (use, function)
                leave_to_hardware(builder, LLVMGetUser(use), is_signed ? LLVMFPToSI : LLVMFPToUI,
                                  widest);
    }
}
