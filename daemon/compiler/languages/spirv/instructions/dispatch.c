/* Hands the current instruction to the family that translates it. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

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

struct value dispatch_expression(struct spirv *s)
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

void dispatch_instruction(struct spirv *s)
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

    struct value value = dispatch_expression(s);
    if (!value.llvm)
        value = try_families(s, families, COUNT_OF(families));
    if (!value.llvm)
        spirv_unsupported(s, "instruction", s->at->opcode);
    if (s->at->id)
        s->definitions[s->at->id].value = value;
}
