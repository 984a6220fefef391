/* Functions, their linkage and calls to them.
 *
 * A shader's functions take two hidden parameters, the invocation's state (state.c) and their
 * first site (subgroup.c). Inlining makes both disappear, so it is forced for all but
 * large functions. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#define HIDDEN_PARAMETERS 2

/* A function of more instructions is not inlined, or a tree of calls would grow exponentially. */
#define MAX_INLINED_SIZE 1000

/* A kernel's callable twin has the name that clang gives it, so that OpenCL C can link to it. */
#define KERNEL_TWIN_PREFIX "__clang_ocl_kern_imp_"

static unsigned count_hidden(const struct spirv *s)
{
    return s->is_opencl ? 0 : HIDDEN_PARAMETERS;
}

static const struct type *type_of_function(struct spirv *s, const struct function *function)
{
    const struct type *type = type_get(s, instruction_word(s, function->first, 1));

    if (type->kind != TYPE_FUNCTION)
        spirv_fail(s, "%%%u does not have the type of a function", function->first->id);
    return type;
}

static bool names_entry_point(const struct spirv *s, const char *name)
{
    for (const struct entry_point *entry = s->entry_points; entry; entry = entry->next)
        if (strcmp(entry->name, name) == 0)
            return true;
    return false;
}

void function_apply_linkage(struct spirv *s, uint32_t id, LLVMValueRef global)
{
    const struct decoration *linkage = decoration_get(s, id, SpvDecorationLinkageAttributes);
    const char *name = spirv_format(s, "spirv.%s", definition_name(s, id));
    unsigned n;

    LLVMSetLinkage(global, LLVMInternalLinkage);
    if (linkage) {
        name = instruction_string(s, linkage->instruction, 2, &n);
        if (names_entry_point(s, name))
            name = spirv_format(s, KERNEL_TWIN_PREFIX "%s", name);
        if (LLVMGetNamedFunction(s->module, name) || LLVMGetNamedGlobal(s->module, name))
            spirv_fail(s, "two definitions are named %s", name);
        LLVMSetLinkage(global,
                       instruction_word(s, linkage->instruction, n) == SpvLinkageTypeLinkOnceODR
                           ? LLVMLinkOnceODRLinkage
                           : LLVMExternalLinkage);
    }
    LLVMSetValueName2(global, name, strlen(name));
}

bool function_has_attribute(struct spirv *s, const struct instruction *owner,
                            SpvFunctionParameterAttribute attribute)
{
    for (const struct decoration *d = definition_get(s, owner->id)->decorations; d; d = d->next)
        if (d->kind == SpvDecorationFuncParamAttr && d->value == attribute)
            return true;
    return false;
}

static void copy_extension(struct spirv *s, LLVMValueRef llvm, LLVMAttributeIndex index,
                           const struct instruction *owner)
{
    if (function_has_attribute(s, owner, SpvFunctionParameterAttributeZext))
        build_attribute(s, llvm, index, "zeroext", 0);
    else if (function_has_attribute(s, owner, SpvFunctionParameterAttributeSext))
        build_attribute(s, llvm, index, "signext", 0);
}

LLVMValueRef function_add(struct spirv *s, const char *name, LLVMTypeRef type)
{
    const struct machine *machine = &s->comp->target.source;
    LLVMValueRef function = LLVMAddFunction(s->module, name, type);

    function_mark(function, "convergent");
    function_mark(function, "nounwind");
    if (!string_is_empty(machine->cpu))
        function_set_attribute(function, "target-cpu", span_of_string(machine->cpu));
    if (!string_is_empty(machine->features))
        function_set_attribute(function, "target-features", span_of_string(machine->features));
    return function;
}

static LLVMValueRef declaration_of(struct spirv *s, struct function *function)
{
    if (function->llvm)
        return function->llvm;

    const struct type *type = type_of_function(s, function);
    LLVMTypeRef *parameters = NEW(s, LLVMTypeRef, HIDDEN_PARAMETERS + type->length);
    unsigned n = 0;

    if (count_hidden(s)) {
        parameters[n++] = LLVMPointerTypeInContext(s->context, s->dialect->private_space);
        parameters[n++] = s->i32;
    }
    for (uint32_t i = 0; i < type->length; i++)
        parameters[n++] = type->members[i].type->llvm;

    function->llvm =
        function_add(s, "", LLVMFunctionType(type->element->llvm, parameters, n, false));
    function_apply_linkage(s, function->first->id, function->llvm);

    copy_extension(s, function->llvm, LLVMAttributeReturnIndex, function->first);
    return function->llvm;
}

void function_export_twin(struct spirv *s, const struct entry_point *entry)
{
    const char *name = spirv_format(s, KERNEL_TWIN_PREFIX "%s", entry->name);
    LLVMValueRef function = declaration_of(s, entry->function);

    if (LLVMGetNamedFunction(s->module, name) || LLVMGetLinkage(function) != LLVMInternalLinkage)
        return;
    LLVMSetValueName2(function, name, strlen(name));
    LLVMSetLinkage(function, LLVMExternalLinkage);
}

void function_begin(struct spirv *s, LLVMValueRef llvm)
{
    s->body = (struct body){ .llvm = llvm, .first_site = int32(s, 0) };
    s->body.prologue = build_block(s);
    LLVMPositionBuilderAtEnd(s->builder, build_block(s));
}

void function_end(struct spirv *s)
{
    LLVMPositionBuilderAtEnd(s->builder, s->body.prologue);
    LLVMBuildBr(s->builder, LLVMGetNextBasicBlock(s->body.prologue));
    LLVMClearInsertionPosition(s->builder);
    s->body = (struct body){ 0 };
    s->at = NULL;
}

static void bind_parameter(struct spirv *s, unsigned index)
{
    if (index >= LLVMCountParams(s->body.llvm))
        spirv_fail(s, "a function has more parameters than its type");

    struct value value = value_of(result_type(s), LLVMGetParam(s->body.llvm, index));
    if (value.pointee && function_has_attribute(s, s->at, SpvFunctionParameterAttributeByVal)) {
        LLVMValueRef copy = memory_allocate(s, value.pointee, 0);

        LLVMBuildMemCpy(s->builder, copy, value.pointee->align, value.llvm,
                        value.pointee->scalar_align,
                        int_constant(s->i64, type_padded_size(value.pointee)));
        value.llvm = copy;
    }
    copy_extension(s, s->body.llvm, index + 1, s->at);
    s->definitions[s->at->id].value = value;
}

void function_define(struct spirv *s, struct function *function, instruction_translator *translate)
{
    const struct instruction *label = function->first;

    while (label < function->end && label->opcode != SpvOpLabel)
        label++;
    if (function->translated || label == function->end)
        return;

    s->at = function->first;
    function_begin(s, declaration_of(s, function));
    s->body.function = function;
    if (count_hidden(s)) {
        s->body.state = LLVMGetParam(function->llvm, 0);
        s->body.first_site = LLVMGetParam(function->llvm, 1);
    }

    unsigned index = count_hidden(s);
    for (s->at = function->first; s->at < label; s->at++)
        if (s->at->opcode == SpvOpFunctionParameter)
            bind_parameter(s, index++);

    control_flow_translate_body(s, label, function->end, translate);
    function->n_sites = s->body.n_sites;
    function->translated = true;

    size_t size = s->body.inlined_size + (size_t)(function->end - function->first);
    if (!s->is_opencl && size <= MAX_INLINED_SIZE) {
        function->inlined_size = size;
        function_mark(function->llvm, "alwaysinline");
    }
    function_end(s);
}

LLVMValueRef function_abandon(struct spirv *s)
{
    LLVMTypeRef result = LLVMGetReturnType(LLVMGlobalGetValueType(s->body.llvm));

    s->body.function->may_discard = true;
    return result == s->none ? LLVMBuildRetVoid(s->builder)
                             : LLVMBuildRet(s->builder, LLVMConstNull(result));
}

LLVMValueRef function_call(struct spirv *s, struct function *callee, const LLVMValueRef *arguments,
                           size_t n)
{
    LLVMValueRef llvm = declaration_of(s, callee);
    LLVMValueRef *all = NEW(s, LLVMValueRef, HIDDEN_PARAMETERS + n);
    unsigned count = 0;

    /* AMD's inliner would copy a large function into every caller to keep the state in registers.
     */
    if (!s->is_opencl && !callee->inlined_size && ++callee->n_calls == 2)
        function_mark(llvm, "noinline");
    s->body.inlined_size += callee->inlined_size;
    if (count_hidden(s)) {
        all[count++] = s->body.state;
        all[count++] = subgroup_reserve_sites(s, callee->n_sites);
    }
    for (size_t i = 0; i < n; i++)
        all[count++] = arguments[i];
    if (count != LLVMCountParams(llvm))
        spirv_fail(s, "a call has the wrong number of arguments");
    return LLVMBuildCall2(s->builder, LLVMGlobalGetValueType(llvm), llvm, all, count, "");
}

static LLVMValueRef translate_call(struct spirv *s)
{
    struct function *callee = definition_get(s, word(s, 0))->function;
    size_t n = s->at->count - 1;
    LLVMValueRef *arguments = NEW(s, LLVMValueRef, n);

    if (!callee)
        spirv_fail(s, "%%%u is not a function", word(s, 0));
    for (unsigned i = 0; i < n; i++)
        arguments[i] = operand(s, i + 1);

    LLVMValueRef result = function_call(s, callee, arguments, n);
    if (callee->may_discard) {
        struct conditional discarded = build_if(s, state_flag(s, INVOCATION_DISCARDED));

        build_end_if(s, discarded, function_abandon(s));
    }
    return result;
}

LLVMValueRef function_translate(struct spirv *s)
{
    LLVMValueRef yes = int_constant(s->i1, 1);

    switch (s->at->opcode) {
    case SpvOpFunctionCall:
        return translate_call(s);
    case SpvOpReturn:
        return LLVMBuildRetVoid(s->builder);
    case SpvOpReturnValue:
        return LLVMBuildRet(s->builder, operand(s, 0));
    case SpvOpKill:
    case SpvOpTerminateInvocation:
        state_set_flag(s, INVOCATION_HELPER, yes);
        state_set_flag(s, INVOCATION_DISCARDED, yes);
        return function_abandon(s);
    case SpvOpDemoteToHelperInvocation:
        return state_set_flag(s, INVOCATION_HELPER, yes);
    case SpvOpIsHelperInvocationEXT:
        return state_flag(s, INVOCATION_HELPER);
    default:
        return NULL;
    }
}
