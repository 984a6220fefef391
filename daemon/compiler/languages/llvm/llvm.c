/* LLVM IR, as text or bitcode. */
#include "daemon/compiler/bridge/reader.h"
#include "daemon/compiler/languages/llvm/abi.h"
#include "daemon/compiler/languages/llvm/reader.h"
#include "daemon/compiler/pipeline/frontend.h"

#include <llvm-c/Target.h>

static const struct option_spec options[] = {
    { .name = "-w" },
    { .name = "-Werror" },
    { 0 },
};

/* A module may come from another version of LLVM, whose layout says more or less than this one's.
 * That is harmless as long as they agree on the types that it uses. */
static int adopt_layout(struct compilation *comp, LLVMModuleRef module, const char *layout)
{
    LLVMTargetDataRef stated = LLVMGetModuleDataLayout(module);
    if (LLVMByteOrder(stated) != LLVMLittleEndian || LLVMPointerSize(stated) != sizeof(uint64_t))
        return compilation_reject(comp, "the data layout \"%s\" is not that of %s",
                                  LLVMGetDataLayoutStr(module), comp->request->target);

    bool differs =
        *LLVMGetDataLayoutStr(module) && !string_equal(LLVMGetDataLayoutStr(module), layout);
    LLVMTypeRef moved = differs ? bridge_find_type_that_moves(module, layout) : NULL;
    if (moved) {
        CLEANUP(LLVMDisposeMessagep) char *name = LLVMPrintTypeToString(moved);
        return compilation_reject(
            comp, "the data layout \"%s\" lays out %.200s otherwise than that of %s, \"%s\"",
            LLVMGetDataLayoutStr(module), name, comp->request->target, layout);
    }
    LLVMSetDataLayout(module, layout);
    return 0;
}

static bool has_feature(LLVMValueRef function, const char *feature)
{
    struct span features = function_attribute(function, "target-features");
    return features.data && memmem(features.data, features.size, feature, strlen(feature));
}

/* A function's attributes override the machine, and would give code for another chip. */
static int check_machine(struct compilation *comp, LLVMValueRef function)
{
    const struct target *target = &comp->target;
    struct span cpu = function_attribute(function, "target-cpu");
    if (cpu.size > 0 && !span_equal(cpu, span_of_string(target->source.cpu)))
        return compilation_reject(comp, "'%s' is for %.*s, not for %s", value_name(function),
                                  (int)cpu.size, (const char *)cpu.data, comp->request->target);

    bool is_wave32 = target->wave_size == 32;
    if (has_feature(function, is_wave32 ? "+wavefrontsize64" : "+wavefrontsize32"))
        return compilation_reject(comp, "'%s' is for waves of %d lanes; give -m%swavefrontsize64",
                                  value_name(function), is_wave32 ? 64 : 32,
                                  is_wave32 ? "" : "no-");
    return 0;
}

/* NVPTX has one machine for a whole module, and IR for an older chip is good for a newer. */
static int adopt_machine(struct compilation *comp, LLVMModuleRef module)
{
    bool is_nvptx = string_after(comp->target.source.triple, "nvptx");
    FOR_EACH_FUNCTION (function, module) {
        if (is_nvptx) {
            function_set_attribute(function, "target-cpu", span_of(NULL, 0));
            function_set_attribute(function, "target-features", span_of(NULL, 0));
        } else if (!LLVMIsDeclaration(function) && check_machine(comp, function) < 0) {
            return JITC_ERROR_REJECTED;
        }
    }
    return 0;
}

static int compile(struct compilation *comp, LLVMModuleRef *ret_module)
{
    const char *layout = arena_adopt(&comp->arena, bridge_data_layout(comp->target.source.triple));
    struct span source = span_of(comp->request->source, comp->request->source_size);
    LLVMModuleRef module = NULL;
    int r = ir_read(comp, compilation_source_name(comp), source, layout, &module);
    if (r == 0)
        r = abi_adopt(comp, module);
    if (r == 0)
        r = adopt_layout(comp, module, layout);
    if (r == 0)
        r = adopt_machine(comp, module);
    if (r == 0)
        *ret_module = module;
    return r;
}

const struct frontend llvm_frontend = {
    .calls = LIBRARY_OPENCL | LIBRARY_VENDOR,
    .options = options,
    .compile = compile,
};
