/* Types stay as they are: a pointer to the constant address space comes to hold a global address,
 * and is reinterpreted wherever memory is read through it. */
#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/codegen/split.h"
#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/targets/nvidia/nvidia.h"

#define MARK "jitc.constants-are-global"

void nvidia_mark_constants_global(LLVMModuleRef module)
{
    LLVMValueRef one = ir_u32(LLVMGetModuleContext(module), 1);
    if (!LLVMGetModuleFlag(module, MARK, strlen(MARK)))
        LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorOverride, MARK, strlen(MARK),
                          LLVMValueAsMetadata(one));
}

/* An addrspacecast would not do, because it translates the address. */
LLVMValueRef nvidia_build_reinterpret(LLVMBuilderRef builder, LLVMValueRef pointer, unsigned space)
{
    LLVMContextRef llvm = LLVMGetBuilderContext(builder);
    LLVMValueRef address = LLVMBuildPtrToInt(builder, pointer, LLVMInt64TypeInContext(llvm), "");
    return LLVMBuildIntToPtr(builder, address, LLVMPointerTypeInContext(llvm, space), "");
}

static void move_variable(LLVMBuilderRef builder, LLVMValueRef variable)
{
    CLEANUP(freep) char *name = strdup(value_name(variable));
    LLVMSetValueName2(variable, "", 0);

    LLVMValueRef moved = LLVMAddGlobalInAddressSpace(
        LLVMGetGlobalParent(variable), LLVMGlobalGetValueType(variable), name, SPACE_GLOBAL);
    LLVMSetInitializer(moved, LLVMGetInitializer(variable));
    LLVMSetLinkage(moved, LLVMGetLinkage(variable));
    LLVMSetAlignment(moved, LLVMGetAlignment(variable));
    LLVMSetGlobalConstant(moved, LLVMIsGlobalConstant(variable));
    LLVMSetExternallyInitialized(moved, LLVMIsExternallyInitialized(variable));
    LLVMMetadataRef shared = global_metadata(variable, SPLIT_SHARED_MARK);
    if (shared)
        LLVMGlobalSetMetadata(
            moved, metadata_kind(LLVMGetBuilderContext(builder), SPLIT_SHARED_MARK), shared);

    LLVMReplaceAllUsesWith(variable, nvidia_build_reinterpret(builder, moved, SPACE_CONSTANT));
    LLVMDeleteGlobal(variable);
}

static void reinterpret_operand(LLVMBuilderRef builder, LLVMValueRef instruction, unsigned index)
{
    LLVMPositionBuilderBefore(builder, instruction);
    LLVMSetOperand(
        instruction, index,
        nvidia_build_reinterpret(builder, LLVMGetOperand(instruction, index), SPACE_GLOBAL));
}

/* An invariant load goes through the read-only cache. */
static void convert_load(LLVMBuilderRef builder, LLVMValueRef load)
{
    LLVMContextRef llvm = LLVMGetBuilderContext(builder);
    reinterpret_operand(builder, load, 0);
    LLVMSetMetadata(load, metadata_kind(llvm, "invariant.load"),
                    LLVMMetadataAsValue(llvm, LLVMMDNodeInContext2(llvm, NULL, 0)));
}

static void convert_copy(LLVMBuilderRef builder, LLVMValueRef copy)
{
    LLVMPositionBuilderBefore(builder, copy);
    LLVMValueRef from = nvidia_build_reinterpret(builder, LLVMGetOperand(copy, 1), SPACE_GLOBAL);
    LLVMValueRef converted =
        LLVMBuildMemCpy(builder, LLVMGetOperand(copy, 0), 1, from, 1, LLVMGetOperand(copy, 2));
    ir_copy_attributes(converted, copy, 1);
    ir_copy_attributes(converted, copy, 2);
    LLVMInstructionEraseFromParent(copy);
}

/* A cast from a generic pointer to constant memory becomes one to global memory. */
static void convert_cast(LLVMBuilderRef builder, LLVMValueRef cast)
{
    LLVMPositionBuilderBefore(builder, cast);
    LLVMTypeRef global = LLVMPointerTypeInContext(LLVMGetBuilderContext(builder), SPACE_GLOBAL);
    LLVMValueRef pointer = LLVMBuildPointerCast(builder, LLVMGetOperand(cast, 0), global, "");
    ir_replace(cast, nvidia_build_reinterpret(builder, pointer, SPACE_CONSTANT));
}

static void convert(LLVMBuilderRef builder, LLVMValueRef instruction)
{
    bool is_cast = LLVMIsAAddrSpaceCastInst(instruction);
    bool is_copy = LLVMIsAMemCpyInst(instruction) || LLVMIsAMemMoveInst(instruction);
    if (is_cast && ir_points_to(instruction, SPACE_CONSTANT))
        convert_cast(builder, instruction);
    else if (is_cast && ir_points_to(LLVMGetOperand(instruction, 0), SPACE_CONSTANT))
        reinterpret_operand(builder, instruction, 0);
    else if (is_copy && ir_points_to(LLVMGetOperand(instruction, 1), SPACE_CONSTANT))
        convert_copy(builder, instruction);
    else if (LLVMIsALoadInst(instruction) &&
             ir_points_to(LLVMGetOperand(instruction, 0), SPACE_CONSTANT))
        convert_load(builder, instruction);
}

void nvidia_move_constants(LLVMModuleRef module)
{
    if (!LLVMGetModuleFlag(module, MARK, strlen(MARK)))
        return;

    CLEANUP(LLVMDisposeBuilderp)
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    FOR_EACH_VARIABLE (variable, module) {
        if (ir_points_to(variable, SPACE_CONSTANT)) {
            /* A cast to a generic pointer must be an instruction, for it to be converted below. */
            bridge_expand_constant_users(variable);
            move_variable(builder, variable);
        }
    }
    FOR_EACH_FUNCTION (function, module)
        FOR_EACH_INSTRUCTION_OF (instruction, function)
            convert(builder, instruction);
}
