/* For NVPTX, structs are passed and returned a field at a time, leaving out the padding. A union's
 * type is that of one member, so another member's data can be lost there. Such arguments are passed
 * as arrays of words instead, and such results are returned through memory. */
#include <llvm-c/Target.h>
#include <sys/param.h>

#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/targets/nvptx/nvptx.h"

struct rewriter {
    struct compilation *comp;
    LLVMTargetDataRef layout;
    LLVMBuilderRef builder;
};

static bool holds_union(LLVMTypeRef type)
{
    if (LLVMGetTypeKind(type) == LLVMArrayTypeKind)
        return holds_union(LLVMGetElementType(type));
    if (LLVMGetTypeKind(type) != LLVMStructTypeKind)
        return false;

    bool found = string_after(LLVMGetStructName(type) ?: "", "union.");
    for (unsigned i = 0; !found && i < LLVMCountStructElementTypes(type); i++)
        found = holds_union(LLVMStructGetTypeAtIndex(type, i));
    return found;
}

static bool returns_union(LLVMTypeRef function_type)
{
    LLVMTypeRef result = LLVMGetReturnType(function_type);
    return LLVMGetTypeKind(result) == LLVMStructTypeKind && holds_union(result) &&
           !LLVMIsFunctionVarArg(function_type);
}

/* Puts a copy of a value of @type before @access, which is a load or a store of it. */
static void build_copy(const struct rewriter *rewriter, LLVMValueRef access, LLVMValueRef to,
                       LLVMValueRef from, LLVMTypeRef type)
{
    LLVMValueRef size = LLVMConstInt(LLVMInt64TypeInContext(rewriter->comp->llvm),
                                     LLVMABISizeOfType(rewriter->layout, type), false);
    LLVMPositionBuilderBefore(rewriter->builder, access);
    LLVMBuildMemCpy(rewriter->builder, to, 1, from, 1, size);
}

static void rewrite_function(const struct rewriter *rewriter, LLVMValueRef function)
{
    function = ir_add_parameter(function, LLVMVoidTypeInContext(rewriter->comp->llvm));
    FOR_EACH_BLOCK (block, function) {
        LLVMValueRef exit = LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(block));
        if (!exit)
            continue;

        LLVMValueRef value = LLVMGetOperand(exit, 0);
        LLVMValueRef result = LLVMGetLastParam(function);
        bool is_fresh_load = LLVMIsALoadInst(value) && LLVMGetInstructionParent(value) == block;
        if (is_fresh_load)
            build_copy(rewriter, value, result, LLVMGetOperand(value, 0), LLVMTypeOf(value));
        LLVMPositionBuilderBefore(rewriter->builder, exit);
        if (!is_fresh_load)
            LLVMBuildStore(rewriter->builder, value, result);
        LLVMBuildRetVoid(rewriter->builder);
        LLVMInstructionEraseFromParent(exit);
    }
}

/* clang stores the result, whole or a field at a time, right after the call. @value lies at @from.
 */
static void copy_instead_of_storing(const struct rewriter *rewriter, LLVMValueRef value,
                                    LLVMValueRef from, bool is_whole)
{
    FOR_EACH_USE (use, value) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) != value) {
            build_copy(rewriter, user, LLVMGetOperand(user, 1), from, LLVMTypeOf(value));
            LLVMInstructionEraseFromParent(user);
        } else if (is_whole && LLVMIsAExtractValueInst(user) && LLVMGetNumIndices(user) == 1) {
            uint64_t offset =
                LLVMOffsetOfElement(rewriter->layout, LLVMTypeOf(value), *LLVMGetIndices(user));
            LLVMPositionBuilderBefore(rewriter->builder, user);
            copy_instead_of_storing(rewriter, user,
                                    ir_build_offset(rewriter->builder, from, offset), false);
        }
    }
}

static void rewrite_call(const struct rewriter *rewriter, LLVMValueRef call)
{
    LLVMBuilderRef builder = rewriter->builder;
    LLVMPositionBuilderBefore(builder, ir_first_instruction(ir_function_of(call)));
    LLVMValueRef result = LLVMBuildAlloca(builder, LLVMTypeOf(call), "");

    LLVMPositionBuilderBefore(builder, call);
    ir_build_call_with(builder, call, result, LLVMVoidTypeInContext(rewriter->comp->llvm));
    LLVMValueRef value = LLVMBuildLoad2(builder, LLVMTypeOf(call), result, "");
    ir_replace(call, value);
    copy_instead_of_storing(rewriter, value, result, true);
}

static void pass_as_words(const struct rewriter *rewriter, LLVMValueRef function_or_call,
                          unsigned count)
{
    bool is_call = LLVMIsACallInst(function_or_call);
    unsigned kind = attribute_kind("byval");
    for (unsigned i = 1; i <= count; i++) {
        LLVMAttributeRef by_value =
            (is_call ? LLVMGetCallSiteEnumAttribute : LLVMGetEnumAttributeAtIndex)(function_or_call,
                                                                                   i, kind);
        LLVMTypeRef type = by_value ? LLVMGetTypeAttributeValue(by_value) : NULL;
        if (!type || !holds_union(type))
            continue;

        unsigned word = MIN(LLVMABIAlignmentOfType(rewriter->layout, type), sizeof(uint64_t));
        type = LLVMArrayType2(LLVMIntTypeInContext(rewriter->comp->llvm, 8 * word),
                              LLVMABISizeOfType(rewriter->layout, type) / word);
        (is_call ? LLVMAddCallSiteAttribute : LLVMAddAttributeAtIndex)(
            function_or_call, i, LLVMCreateTypeAttribute(rewriter->comp->llvm, kind, type));
    }
}

static void rewrite_calls(const struct rewriter *rewriter, LLVMValueRef function)
{
    LLVMValueRef *calls = NULL;
    size_t count = 0;
    FOR_EACH_INSTRUCTION_OF (instruction, function) {
        if (!LLVMIsACallInst(instruction))
            continue;
        pass_as_words(rewriter, instruction, LLVMGetNumArgOperands(instruction));
        if (returns_union(LLVMGetCalledFunctionType(instruction)))
            calls = compilation_extend_list(rewriter->comp, calls, count++, instruction);
    }
    for (size_t i = 0; i < count; i++)
        rewrite_call(rewriter, calls[i]);
}

/* Functions are chosen by their type, so that a call through a pointer agrees with its callee. */
void nvptx_keep_unions_whole(struct compilation *comp, LLVMModuleRef module)
{
    CLEANUP(LLVMDisposeBuilderp) LLVMBuilderRef builder = LLVMCreateBuilderInContext(comp->llvm);
    struct rewriter rewriter = { comp, LLVMGetModuleDataLayout(module), builder };
    FOR_EACH_FUNCTION (function, module)
        if (returns_union(LLVMGlobalGetValueType(function)))
            rewrite_function(&rewriter, function);
    FOR_EACH_FUNCTION (function, module) {
        pass_as_words(&rewriter, function, LLVMCountParams(function));
        rewrite_calls(&rewriter, function);
    }
}
