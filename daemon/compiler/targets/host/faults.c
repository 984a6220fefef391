#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/targets/host/host.h"

/* OpenCL leaves the result of dividing by zero, or the least integer by -1, unspecified, but allows
 * no exception. Such a divisor becomes 1. */
static void guard_division(LLVMBuilderRef builder, LLVMValueRef division, bool is_signed)
{
    LLVMTypeRef type = LLVMTypeOf(division);
    LLVMPositionBuilderBefore(builder, division);
    LLVMValueRef dividend = LLVMBuildFreeze(builder, LLVMGetOperand(division, 0), "");
    LLVMValueRef divisor = LLVMBuildFreeze(builder, LLVMGetOperand(division, 1), "");
    LLVMValueRef one = ir_splat(type, 1);

    LLVMValueRef faults = LLVMBuildIsNull(builder, divisor, "");
    if (is_signed) {
        unsigned bits = LLVMGetIntTypeWidth(ir_lane_type(type));
        LLVMValueRef least = LLVMBuildShl(builder, one, ir_splat(type, bits - 1), "");
        LLVMValueRef overflows = LLVMBuildAnd(
            builder, LLVMBuildICmp(builder, LLVMIntEQ, dividend, least, ""),
            LLVMBuildICmp(builder, LLVMIntEQ, divisor, LLVMConstAllOnes(type), ""), "");
        faults = LLVMBuildOr(builder, faults, overflows, "");
    }
    LLVMSetOperand(division, 0, dividend);
    LLVMSetOperand(division, 1, LLVMBuildSelect(builder, faults, one, divisor, ""));
}

/* With AVX-512, LLVM 22 leaves a vector of halves unscaled. Floats hold each result exactly. */
static void scale_as_floats(LLVMBuilderRef builder, LLVMValueRef call)
{
    LLVMTypeRef floats =
        ir_shaped_like(LLVMTypeOf(call), LLVMFloatTypeInContext(LLVMGetBuilderContext(builder)));
    LLVMPositionBuilderBefore(builder, call);
    LLVMValueRef operands[] = { LLVMBuildFPExt(builder, LLVMGetOperand(call, 0), floats, ""),
                                LLVMGetOperand(call, 1) };
    LLVMTypeRef types[] = { floats, LLVMTypeOf(operands[1]) };
    LLVMValueRef ldexp =
        LLVMGetIntrinsicDeclaration(LLVMGetGlobalParent(ir_function_of(call)),
                                    LLVMGetIntrinsicID(LLVMGetCalledValue(call)), types, 2);
    LLVMValueRef scaled =
        LLVMBuildCall2(builder, LLVMGlobalGetValueType(ldexp), ldexp, operands, 2, "");
    /* The optimizer would otherwise make halves of these again. */
    ir_replace(call, LLVMBuildFPTrunc(builder, LLVMBuildFreeze(builder, scaled, ""),
                                      LLVMTypeOf(call), ""));
}

void host_tame_faults(struct compilation *comp, LLVMModuleRef module)
{
    CLEANUP(LLVMDisposeBuilderp) LLVMBuilderRef builder = LLVMCreateBuilderInContext(comp->llvm);
    FOR_EACH_FUNCTION (function, module) {
        FOR_EACH_INSTRUCTION_OF (instruction, function) {
            LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
            const char *callee = ir_callee_name(instruction);
            if (opcode == LLVMSDiv || opcode == LLVMSRem) {
                guard_division(builder, instruction, true);
            } else if (opcode == LLVMUDiv || opcode == LLVMURem) {
                guard_division(builder, instruction, false);
            } else if (string_after(callee, "llvm.ldexp.v") && strstr(callee, "f16.")) {
                scale_as_floats(builder, instruction);
            } else if (string_equal(callee, "llvm.trap") ||
                       string_equal(callee, "llvm.debugtrap")) {
                LLVMPositionBuilderBefore(builder, instruction);
                ir_build_call(builder, "__jitc_trap", LLVMTypeOf(instruction), NULL, 0);
            }
        }
    }
}
