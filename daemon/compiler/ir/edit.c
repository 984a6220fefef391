#include "daemon/compiler/ir/edit.h"

static LLVMValueRef first_in(LLVMBasicBlockRef block)
{
    return block ? LLVMGetFirstInstruction(block) : NULL;
}

LLVMValueRef ir_first_instruction(LLVMValueRef function)
{
    return first_in(LLVMGetFirstBasicBlock(function));
}

LLVMValueRef ir_next_instruction(LLVMValueRef instruction)
{
    LLVMValueRef next = LLVMGetNextInstruction(instruction);
    return next ? next : first_in(LLVMGetNextBasicBlock(LLVMGetInstructionParent(instruction)));
}

LLVMValueRef ir_function_of(LLVMValueRef instruction)
{
    return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}

const char *ir_callee_name(LLVMValueRef value)
{
    LLVMValueRef callee = LLVMIsACallInst(value) ? LLVMGetCalledValue(value) : NULL;
    return LLVMIsAFunction(callee) ? value_name(callee) : "";
}

void ir_replace(LLVMValueRef instruction, LLVMValueRef value)
{
    LLVMReplaceAllUsesWith(instruction, value);
    LLVMInstructionEraseFromParent(instruction);
}

bool ir_points_to(LLVMValueRef value, unsigned space)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMPointerTypeKind &&
           LLVMGetPointerAddressSpace(type) == space;
}

LLVMTypeRef ir_lane_type(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

LLVMTypeRef ir_shaped_like(LLVMTypeRef type, LLVMTypeRef lane)
{
    return ir_lane_type(type) == type ? lane : LLVMVectorType(lane, LLVMGetVectorSize(type));
}

LLVMValueRef ir_u32(LLVMContextRef llvm, uint32_t value)
{
    return LLVMConstInt(LLVMInt32TypeInContext(llvm), value, false);
}

LLVMValueRef ir_splat(LLVMTypeRef type, uint64_t value)
{
    LLVMValueRef lane = LLVMConstInt(ir_lane_type(type), value, false);
    if (ir_lane_type(type) == type)
        return lane;
    CLEANUP(freep) LLVMValueRef *lanes = calloc(LLVMGetVectorSize(type), sizeof(*lanes));
    for (unsigned i = 0; i < LLVMGetVectorSize(type); i++)
        lanes[i] = lane;
    return LLVMConstVector(lanes, LLVMGetVectorSize(type));
}

LLVMValueRef ir_add_constant(LLVMModuleRef module, LLVMValueRef value, unsigned space)
{
    LLVMValueRef variable =
        LLVMAddGlobalInAddressSpace(module, LLVMTypeOf(value), "__jitc_constant", space);
    LLVMSetInitializer(variable, value);
    LLVMSetGlobalConstant(variable, true);
    LLVMSetLinkage(variable, LLVMPrivateLinkage);
    LLVMSetUnnamedAddress(variable, LLVMGlobalUnnamedAddr);
    return variable;
}

LLVMValueRef ir_add_string(LLVMModuleRef module, const char *text, unsigned space)
{
    LLVMContextRef llvm = LLVMGetModuleContext(module);
    return ir_add_constant(module, LLVMConstStringInContext2(llvm, text, strlen(text), false),
                           space);
}

LLVMValueRef ir_build_offset(LLVMBuilderRef builder, LLVMValueRef pointer, uint64_t bytes)
{
    LLVMContextRef llvm = LLVMGetBuilderContext(builder);
    LLVMValueRef index = LLVMConstInt(LLVMInt64TypeInContext(llvm), bytes, false);
    return LLVMBuildGEP2(builder, LLVMInt8TypeInContext(llvm), pointer, &index, 1, "");
}

LLVMValueRef ir_build_call(LLVMBuilderRef builder, const char *name, LLVMTypeRef result,
                           LLVMValueRef *arguments, unsigned count)
{
    CLEANUP(freep) LLVMTypeRef *types = calloc(count + 1, sizeof(*types));
    for (unsigned i = 0; i < count; i++)
        types[i] = LLVMTypeOf(arguments[i]);

    LLVMTypeRef type = LLVMFunctionType(result, types, count, false);
    LLVMModuleRef module =
        LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
    LLVMValueRef function = LLVMGetOrInsertFunction(module, name, strlen(name), type);
    return LLVMBuildCall2(builder, type, function, arguments, count, "");
}

void ir_position_at_entry(LLVMBuilderRef builder, LLVMValueRef function)
{
    LLVMValueRef instruction = ir_first_instruction(function);
    while (LLVMIsAAllocaInst(instruction) && LLVMIsAConstant(LLVMGetOperand(instruction, 0)))
        instruction = LLVMGetNextInstruction(instruction);
    LLVMPositionBuilderBefore(builder, instruction);
}

LLVMAttributeRef ir_attribute(LLVMValueRef function, unsigned index, const char *name)
{
    return LLVMGetEnumAttributeAtIndex(function, index, attribute_kind(name));
}

void ir_remove_attribute(LLVMValueRef function, unsigned index, const char *name)
{
    (LLVMIsAFunction(function) ? LLVMRemoveEnumAttributeAtIndex : LLVMRemoveCallSiteEnumAttribute)(
        function, index, attribute_kind(name));
}

void ir_copy_attributes(LLVMValueRef to, LLVMValueRef from, unsigned index)
{
    bool is_call = !LLVMIsAFunction(from);
    unsigned count =
        (is_call ? LLVMGetCallSiteAttributeCount : LLVMGetAttributeCountAtIndex)(from, index);
    CLEANUP(freep) LLVMAttributeRef *attributes = calloc(count + 1, sizeof(*attributes));
    (is_call ? LLVMGetCallSiteAttributes : LLVMGetAttributesAtIndex)(from, index, attributes);
    for (unsigned i = 0; i < count; i++)
        (is_call ? LLVMAddCallSiteAttribute : LLVMAddAttributeAtIndex)(to, index, attributes[i]);
}

static void move_metadata(LLVMValueRef to, LLVMValueRef from)
{
    size_t count;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(from, &count);
    for (unsigned i = 0; i < count; i++)
        LLVMGlobalSetMetadata(to, LLVMValueMetadataEntriesGetKind(entries, i),
                              LLVMValueMetadataEntriesGetMetadata(entries, i));
    LLVMDisposeValueMetadataEntries(entries);
    LLVMGlobalClearMetadata(from);
}

LLVMValueRef ir_retype_function(LLVMValueRef function, LLVMTypeRef type)
{
    CLEANUP(freep) char *name = strdup(value_name(function));
    LLVMSetValueName2(function, "", 0);

    LLVMValueRef retyped = LLVMAddFunction(LLVMGetGlobalParent(function), name, type);
    LLVMSetLinkage(retyped, LLVMGetLinkage(function));
    LLVMSetVisibility(retyped, LLVMGetVisibility(function));
    LLVMSetFunctionCallConv(retyped, LLVMGetFunctionCallConv(function));
    ir_copy_attributes(retyped, function, LLVMAttributeFunctionIndex);
    if (LLVMGetReturnType(type) == LLVMGetReturnType(LLVMGlobalGetValueType(function)))
        ir_copy_attributes(retyped, function, LLVMAttributeReturnIndex);
    move_metadata(retyped, function);

    FOR_EACH_BLOCK (block, function) {
        LLVMRemoveBasicBlockFromParent(block);
        LLVMAppendExistingBasicBlock(retyped, block);
    }
    LLVMReplaceAllUsesWith(function, retyped);
    return retyped;
}

static LLVMTypeRef with_pointer(LLVMTypeRef type, LLVMTypeRef result)
{
    unsigned count = LLVMCountParamTypes(type);
    CLEANUP(freep) LLVMTypeRef *types = calloc(count + 1, sizeof(*types));
    LLVMGetParamTypes(type, types);
    types[count] = LLVMPointerTypeInContext(LLVMGetTypeContext(type), SPACE_GENERIC);
    return LLVMFunctionType(result, types, count + 1, false);
}

/* The function's attributes on the memory that it touches are no longer true. */
static void forget_memory_effects(LLVMValueRef function_or_call)
{
    ir_remove_attribute(function_or_call, LLVMAttributeFunctionIndex, "memory");
    ir_remove_attribute(function_or_call, LLVMAttributeFunctionIndex, "speculatable");
}

LLVMValueRef ir_add_parameter(LLVMValueRef function, LLVMTypeRef result)
{
    LLVMValueRef extended =
        ir_retype_function(function, with_pointer(LLVMGlobalGetValueType(function), result));
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        ir_copy_attributes(extended, function, i + 1);
        LLVMReplaceAllUsesWith(LLVMGetParam(function, i), LLVMGetParam(extended, i));
    }
    LLVMDeleteFunction(function);
    forget_memory_effects(extended);
    return extended;
}

LLVMValueRef ir_build_call_with(LLVMBuilderRef builder, LLVMValueRef call, LLVMValueRef pointer,
                                LLVMTypeRef result)
{
    unsigned count = LLVMGetNumArgOperands(call);
    CLEANUP(freep) LLVMValueRef *arguments = calloc(count + 1, sizeof(*arguments));
    for (unsigned i = 0; i < count; i++)
        arguments[i] = LLVMGetOperand(call, i);
    arguments[count] = pointer;

    LLVMValueRef extended =
        LLVMBuildCall2(builder, with_pointer(LLVMGetCalledFunctionType(call), result),
                       LLVMGetCalledValue(call), arguments, count + 1, "");
    LLVMSetInstructionCallConv(extended, LLVMGetInstructionCallConv(call));
    ir_copy_attributes(extended, call, LLVMAttributeFunctionIndex);
    if (result == LLVMTypeOf(call))
        ir_copy_attributes(extended, call, LLVMAttributeReturnIndex);
    for (unsigned i = 1; i <= count; i++)
        ir_copy_attributes(extended, call, i);
    forget_memory_effects(extended);
    return extended;
}
