/* Small edits of LLVM IR that the C API spells out at length. */
#pragma once

#include "daemon/compiler/ir/module.h"

/* NVPTX and AMDGPU number these alike. */
enum {
    SPACE_GENERIC = 0,
    SPACE_GLOBAL = 1,
    SPACE_LOCAL = ADDRESS_SPACE_LOCAL,
    SPACE_CONSTANT = ADDRESS_SPACE_CONSTANT
};

/* Loops over every instruction of a function. The body may delete the current one. */
#define FOR_EACH_INSTRUCTION_OF(item, function)                                                    \
    FOR_EACH_LLVM(LLVMValueRef, item, ir_first_instruction(function), ir_next_instruction)

LLVMValueRef ir_first_instruction(LLVMValueRef function);
LLVMValueRef ir_next_instruction(LLVMValueRef instruction);
LLVMValueRef ir_function_of(LLVMValueRef instruction);

/* The name of what @value calls; empty if it is no direct call. */
const char *ir_callee_name(LLVMValueRef value);

/* Gives the uses of @instruction to @value, and deletes it. */
void ir_replace(LLVMValueRef instruction, LLVMValueRef value);

bool ir_points_to(LLVMValueRef value, unsigned space);
LLVMTypeRef ir_lane_type(LLVMTypeRef type);
/* Returns @lane, or if @type is a vector, a vector of as many @lane. */
LLVMTypeRef ir_shaped_like(LLVMTypeRef type, LLVMTypeRef lane);

LLVMValueRef ir_u32(LLVMContextRef llvm, uint32_t value);
/* An integer of @type, or a vector that has it in every lane. */
LLVMValueRef ir_splat(LLVMTypeRef type, uint64_t value);
/* These add a private, constant variable. */
LLVMValueRef ir_add_constant(LLVMModuleRef module, LLVMValueRef value, unsigned space);
LLVMValueRef ir_add_string(LLVMModuleRef module, const char *text, unsigned space);
LLVMValueRef ir_build_offset(LLVMBuilderRef builder, LLVMValueRef pointer, uint64_t bytes);

/* Calls the function of this name, declaring it if need be. */
LLVMValueRef ir_build_call(LLVMBuilderRef builder, const char *name, LLVMTypeRef result,
                           LLVMValueRef *arguments, unsigned count);

/* Puts @builder before a function's first instruction that is not an alloca. */
void ir_position_at_entry(LLVMBuilderRef builder, LLVMValueRef function);

/* Attributes that LLVM knows by name, such as "noinline". @index is a parameter's, counted from 1,
 * or LLVMAttributeFunctionIndex. */
LLVMAttributeRef ir_attribute(LLVMValueRef function, unsigned index, const char *name);
void ir_remove_attribute(LLVMValueRef function, unsigned index, const char *name);
/* Copies the attributes at @index from one function to another, or from one call to another. */
void ir_copy_attributes(LLVMValueRef to, LLVMValueRef from, unsigned index);

/* Returns a function of @type with the name, the body, the uses and all but the parameters of
 * @function. The caller gives the old parameters' uses to new values, and then deletes @function.
 */
LLVMValueRef ir_retype_function(LLVMValueRef function, LLVMTypeRef type);

/* Replaces @function with one that has a pointer as a further, last parameter, and returns @result.
 * The caller then replaces each call, with the help of ir_build_call_with(). */
LLVMValueRef ir_add_parameter(LLVMValueRef function, LLVMTypeRef result);
LLVMValueRef ir_build_call_with(LLVMBuilderRef builder, LLVMValueRef call, LLVMValueRef pointer,
                                LLVMTypeRef result);
