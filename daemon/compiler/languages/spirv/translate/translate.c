/* The walk over a module, and the values of its ids. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#include <llvm-c/Analysis.h>
#include <stdio.h>

struct value value_of(const struct type *type, LLVMValueRef llvm)
{
    return (struct value){ .type = type,
                           .llvm = llvm,
                           .pointee = type->kind == TYPE_POINTER ? type->element : NULL };
}

struct value value_get(struct spirv *s, uint32_t id)
{
    struct definition *definition = definition_get(s, id);

    if (definition->variable)
        return variable_address(s, definition->variable);
    if (!definition->value.llvm && definition->instruction < s->first_function)
        definition->value = constant_evaluate(s, definition->instruction);
    if (!definition->value.llvm)
        spirv_fail(s, "%%%u has no value here", id);
    return definition->value;
}

const struct type *result_type(struct spirv *s)
{
    return type_get(s, s->at->type);
}

struct value operand_value(struct spirv *s, unsigned n)
{
    return value_get(s, word(s, n));
}

struct value operand_pointer(struct spirv *s, unsigned n)
{
    struct value value = operand_value(s, n);

    if (!value.pointee)
        spirv_fail(s, "%%%u is not a pointer", word(s, n));
    return value;
}

LLVMValueRef operand(struct spirv *s, unsigned n)
{
    struct value value = operand_value(s, n);

    /* Such a pointer would lose the matrix's layout, which is not part of its type. */
    if (value.pointee && value.pointee != value.type->element)
        spirv_fail(s, "passing on a pointer to a matrix in a block is not supported");
    return value.llvm;
}

LLVMValueRef operand_as(struct spirv *s, unsigned n, const struct type *type)
{
    LLVMValueRef value = operand(s, n);

    if (LLVMTypeOf(value) != type->llvm)
        spirv_fail(s, "%%%u is not of type %s", word(s, n), type_name(s, type));
    return value;
}

typedef LLVMValueRef family(struct spirv *s);

static struct value try_families(struct spirv *s, family *const *families, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        LLVMValueRef result = families[i](s);

        if (!result)
            continue;
        if (!s->at->type)
            return (struct value){ .llvm = result };
        if (result_type(s)->kind != TYPE_VOID && LLVMTypeOf(result) != result_type(s)->llvm)
            spirv_fail(s, "%s does not give a %s", spirv_name(s, "instruction", s->at->opcode),
                       type_name(s, result_type(s)));
        return value_of(result_type(s), result);
    }
    return (struct value){ 0 };
}

struct value translate_expression(struct spirv *s)
{
    static family *const families[] = { arithmetic_translate, composite_translate,
                                        conversion_translate };
    struct value pointer = pointer_translate(s);

    return pointer.llvm ? pointer : try_families(s, families, COUNT_OF(families));
}

static bool is_commentary(const char *set)
{
    return strncmp(set, "NonSemantic.", strlen("NonSemantic.")) == 0 ||
           strcmp(set, "OpenCL.DebugInfo.100") == 0 || strcmp(set, "DebugInfo") == 0;
}

static const char *extended_set(struct spirv *s)
{
    return instruction_string(s, definition_get(s, word(s, 0))->instruction, 0, NULL);
}

static LLVMValueRef extended_translate(struct spirv *s)
{
    const struct instruction *outer = s->at;
    LLVMValueRef result;

    if (outer->opcode != SpvOpExtInst)
        return NULL;

    const char *set = extended_set(s);
    uint32_t opcode = word(s, 1);
    struct instruction inner = *outer;

    inner.operands += 2;
    inner.count -= 2;
    s->at = &inner;
    if (strcmp(set, "GLSL.std.450") == 0)
        result = glsl_std_translate(s, opcode);
    else if (strcmp(set, "OpenCL.std") == 0)
        result = opencl_std_translate(s, opcode);
    else
        spirv_fail(s, "the extended instructions %s are not supported", set);
    s->at = outer;

    if (!result)
        spirv_unsupported(s, set, opcode);
    return result;
}

static bool has_no_effect(struct spirv *s)
{
    switch (s->at->opcode) {
    case SpvOpNop:
    case SpvOpLine:
    case SpvOpNoLine:
    case SpvOpSelectionMerge:
    case SpvOpLoopMerge:
    case SpvOpLifetimeStart:
    case SpvOpLifetimeStop:
        return true;
    case SpvOpExtInst:
        return is_commentary(extended_set(s));
    default:
        return false;
    }
}

void translate_instruction(struct spirv *s)
{
    static family *const families[] = {
        memory_translate,
        control_flow_translate,
        extended_translate,
        function_translate,
        bits_translate,
        matrix_translate,
        atomic_translate,
        subgroup_translate,
        image_translate,
        opencl_memory_translate,
        arithmetic_translate_in_function,
    };

    if (has_no_effect(s))
        return;

    struct value value = translate_expression(s);
    if (!value.llvm)
        value = try_families(s, families, COUNT_OF(families));
    if (!value.llvm)
        spirv_unsupported(s, "instruction", s->at->opcode);
    if (s->at->id)
        s->definitions[s->at->id].value = value;
}

static void verify(struct spirv *s)
{
    char problem[512], *message = NULL;
    bool broken = LLVMVerifyModule(s->module, LLVMReturnStatusAction, &message);

    snprintf(problem, sizeof problem, "%s", message);
    LLVMDisposeMessage(message);
    if (broken)
        spirv_fail(s, "the module does not translate to valid LLVM IR: %s", problem);
}

void translate_module(struct spirv *s)
{
    support_check_declarations(s);
    for (const struct entry_point *entry = s->entry_points; entry; entry = entry->next)
        support_check_entry_point(s, entry);

    /* Any function of OpenCL's may be exported, so it is translated even if no kernel calls it. */
    for (struct function *function = s->functions; function && s->is_opencl;
         function = function->next)
        function_define(s, function);

    for (struct entry_point *entry = s->entry_points; entry; entry = entry->next) {
        for (size_t i = 0; i < entry->n_functions; i++)
            function_define(s, entry->functions[i]);
        entry_point_wrap(s, entry);
    }
    for (struct variable *variable = s->variables; variable; variable = variable->next)
        variable_export(s, variable);

    verify(s);
}
