#include "daemon/compiler/languages/cuda/names.h"

#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/bridge/cuda.h"
#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/languages/clang/clang.h"
#include "daemon/compiler/languages/llvm/object.h"
#include "daemon/compiler/passes/kernels.h"

#define MARKER "__jitc_name_%zu"

int names_add_to_source(struct compilation *comp)
{
    const jitc_request *request = comp->request;
    if (request->name_expression_count == 0)
        return 0;

    struct span source = compilation_source_text(comp);
    CLEANUP(buffer_free) struct buffer text = { 0 };
    buffer_add(&text, source.data, source.size);
    /* The blank line ends a last line that has a backslash. */
    buffer_add_string(&text, "\n\n# 1 \"<name expressions>\" 3\n");
    for (size_t i = 0; i < request->name_expression_count; i++) {
        const char *expression = request->name_expressions[i];
        if (!*expression || strpbrk(expression, "\r\n;"))
            return compilation_fail(comp, JITC_ERROR_OPTION, "'%.200s' is not a name expression",
                                    expression);
        buffer_printf(
            &text, "extern \"C\" __attribute__((device)) void *const " MARKER " = (void *)(%s);\n",
            i, expression);
    }

    jitc_request *extended = ARENA_NEW(&comp->arena, jitc_request, 1);
    *extended = *request;
    extended->source_size = text.size;
    extended->source = arena_adopt(&comp->arena, MOVE(text.data));
    comp->request = extended;
    return 0;
}

/* The kernel or variable that @marker points at, or NULL. */
static LLVMValueRef named_by(LLVMValueRef marker)
{
    LLVMValueRef value = marker ? LLVMGetInitializer(marker) : NULL;
    while (value && LLVMIsAConstantExpr(value) && LLVMGetConstOpcode(value) == LLVMAddrSpaceCast)
        value = LLVMGetOperand(value, 0);
    if (!LLVMIsAFunction(value))
        return LLVMIsAGlobalVariable(value);
    return function_is_kernel(value) ? value : NULL;
}

static void export_variable(LLVMValueRef variable)
{
    if (global_is_local(variable))
        LLVMSetLinkage(variable, LLVMExternalLinkage);
    LLVMSetVisibility(variable, LLVMProtectedVisibility);
    LLVMSetUnnamedAddress(variable, LLVMNoUnnamedAddr);
}

/* PTX has no other symbols, and NVRTC takes no other names. */
static bool is_identifier(const char *name)
{
    return name[strspn(name, IDENTIFIER_CHARACTERS)] == '\0';
}

/* The host may fill a static variable too. NVRTC gives one at file scope its plain name. */
static void export_static_variables(LLVMModuleRef module)
{
    FOR_EACH_VARIABLE (variable, module) {
        if (!global_is_local(variable) || !global_is_marked_used(variable) ||
            ir_points_to(variable, SPACE_LOCAL) || !is_identifier(value_name(variable)))
            continue;
        CLEANUP(freep) char *name = bridge_demangle(value_name(variable));
        if (is_identifier(name) && !module_find_global(module, name))
            LLVMSetValueName2(variable, name, strlen(name));
        export_variable(variable);
    }
}

static int collect_name(struct compilation *comp, LLVMModuleRef module, size_t index)
{
    const char *expression = comp->request->name_expressions[index];
    LLVMValueRef named =
        named_by(LLVMGetNamedGlobal(module, arena_printf(&comp->arena, MARKER, index)));
    if (!named || LLVMGetPointerAddressSpace(LLVMTypeOf(named)) == ADDRESS_SPACE_LOCAL)
        return compilation_reject(
            comp,
            "the name expression '%s' is neither a kernel nor the address of a "
            "__device__ or __constant__ variable",
            expression);
    if (LLVMIsDeclaration(named) && comp->request->output != JITC_OUTPUT_OBJECT)
        return compilation_reject(comp, "the name expression '%s' names what is not defined",
                                  expression);
    if (LLVMIsAGlobalVariable(named)) {
        export_variable(named);
        LLVMSetExternallyInitialized(named, true);
    }

    jitc_program *program = &comp->program;
    jitc_lowered_name *name = COMPILATION_APPEND(comp, jitc_lowered_name, program->lowered_names,
                                                 program->lowered_name_count);
    *name = (jitc_lowered_name){ expression, arena_strdup(&comp->arena, value_name(named)) };
    return 0;
}

int names_collect(struct compilation *comp, LLVMModuleRef module)
{
    /* Another object may have a static variable of the same name. */
    if (!object_is_wanted(comp))
        export_static_variables(module);
    for (size_t i = 0; i < comp->request->name_expression_count; i++) {
        int r = collect_name(comp, module, i);
        if (r < 0)
            return r;
    }
    bridge_erase_variables(module, "__jitc_name_");
    /* It stands for the source in a program whose host code is compiled with it. */
    bridge_erase_variables(module, "__hip_cuid_");

    kernels_list(comp, module);
    for (size_t i = 0; i < comp->program.kernel_count; i++) {
        jitc_kernel *kernel = compilation_kernel(comp, i);
        LLVMValueRef function = LLVMGetNamedFunction(module, kernel->symbol);
        struct span name = function_attribute(function, BRIDGE_KERNEL_NAME);
        if (name.data)
            kernel->name = arena_copy(&comp->arena, name.data, name.size);
        function_set_attribute(function, BRIDGE_KERNEL_NAME, span_of(NULL, 0));
    }
    return 0;
}
