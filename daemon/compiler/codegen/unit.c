#include "daemon/compiler/codegen/unit.h"

#include "daemon/compiler/codegen/generators.h"
#include "daemon/compiler/codegen/split.h"
#include "daemon/compiler/passes/assumptions.h"

/* A function with more blocks is not inlined early. AMDGPU's inliner stops at about four times
 * this. */
#define EARLY_INLINE_BLOCKS 300

/* Work-group memory without a definition is the part whose size is given at launch. */
static bool may_be_undefined(const struct target *target, LLVMValueRef global)
{
    const char *name = value_name(global);
    if (LLVMIsAGlobalVariable(global) &&
        (LLVMGetPointerAddressSpace(LLVMTypeOf(global)) == ADDRESS_SPACE_LOCAL ||
         global_metadata(global, SPLIT_SHARED_MARK)))
        return true;
    if (LLVMIsAFunction(global) && LLVMGetIntrinsicID(global) != 0)
        return true;
    return target->loader_symbols && names_find(target->loader_symbols, name) >= 0;
}

/* OpenCL's builtins are overloaded, and those of the compiler have reserved names. */
static bool looks_like_builtin(const char *symbol)
{
    return string_after(symbol, "_Z") || string_after(symbol, "__");
}

/* This follows the optimizer, as a linker would: a call that is never made is no error. */
static void refuse_undefined(const struct target *target, LLVMModuleRef module, struct unit *unit)
{
    FOR_EACH_GLOBAL (global, module) {
        if (!LLVMIsDeclaration(global) || !LLVMGetFirstUse(global) ||
            may_be_undefined(target, global))
            continue;
        CLEANUP(freep) char *name = bridge_demangle(value_name(global));
        buffer_printf(&unit->log, "error: undefined %s '%s'\n",
                      LLVMIsAFunction(global) ? "function" : "variable", name);
        unit->failed = true;
        unit->lacks_builtin |= looks_like_builtin(value_name(global));
    }
}

static bool is_called_once(LLVMValueRef function)
{
    LLVMUseRef use = LLVMGetFirstUse(function);
    if (!global_is_local(function) || !use || LLVMGetNextUse(use) ||
        bridge_address_is_taken(function))
        return false;
    LLVMValueRef caller = LLVMGetBasicBlockParent(LLVMGetInstructionParent(LLVMGetUser(use)));
    return !function_is_marked(function, "noinline") && !function_is_marked(caller, "optnone") &&
           span_equal(function_attribute(function, "target-features"),
                      function_attribute(caller, "target-features"));
}

/* The optimizer would work through each of these, inline it, and work through it again. */
static void inline_single_calls(LLVMModuleRef module)
{
    unsigned blocks = 0;
    FOR_EACH_FUNCTION (function, module) {
        unsigned own = LLVMCountBasicBlocks(function);
        if (own > EARLY_INLINE_BLOCKS || blocks + own > 4 * EARLY_INLINE_BLOCKS ||
            !is_called_once(function))
            continue;
        blocks += own;
        function_mark(function, "alwaysinline");
    }
}

static struct generator *take_generator(const struct compilation *comp, struct unit *unit)
{
    bool as_text = comp->request->output == JITC_OUTPUT_ASSEMBLY;
    struct generator *generator =
        generator_take(&comp->target, as_text ? LLVMAssemblyFile : comp->target.emits,
                       compilation_takes_shortcuts(comp));
    unit->had_pooled_generator |= generator->is_used;
    return generator;
}

static void leave_generator(const struct compilation *comp, struct generator *generator,
                            bool is_spoilt)
{
    if (is_spoilt || !compilation_takes_shortcuts(comp))
        generator_free(generator);
    else
        generator_give_back(generator);
}

void unit_optimize(const struct compilation *comp, struct unit *unit)
{
    unit->diagnostics = comp->diagnostics;
    unit->diagnostics.log = &unit->log;
    unit->context = module_new_context(&unit->diagnostics);
    LLVMContextSetDiscardValueNames(unit->context, true);
    LLVMModuleRef module = module_read_bitcode(unit->context, memory_buffer_span(unit->bitcode));
    if (!module)
        return;

    const struct backend *backend = comp->backend;
    assumptions_allow_undefined(module);
    if (backend->start)
        backend->start(module);
    if (comp->target.optimization > 0)
        inline_single_calls(module);
    struct generator *generator = take_generator(comp, unit);
    bridge_optimize(generator->llvm, module);
    leave_generator(comp, generator, unit->diagnostics.failed);

    unit->failed = backend->finish && !backend->finish(module, &unit->log);
    refuse_undefined(&comp->target, module, unit);
    unit->module = unit->failed ? NULL : module;
}

static LLVMMemoryBufferRef generate(const struct compilation *comp, struct unit *unit)
{
    if (comp->request->output == JITC_OUTPUT_OPTIMIZED_IR)
        return bridge_write_bitcode(unit->module);

    struct generator *generator = take_generator(comp, unit);
    LLVMMemoryBufferRef output = generator_emit(generator, &comp->target, unit->module);
    leave_generator(comp, generator, unit->diagnostics.failed || comp->target.generator_remembers);
    return output;
}

void unit_emit(const struct compilation *comp, struct unit *unit)
{
    if (unit->module) {
        CLEANUP(LLVMDisposeMemoryBufferp) LLVMMemoryBufferRef output = generate(comp, unit);
        buffer_add(&unit->output, LLVMGetBufferStart(output), LLVMGetBufferSize(output));
    }
    unit->failed |= unit->diagnostics.failed;
    unit->module = NULL;
    LLVMContextDispose(MOVE(unit->context));
}

struct digest unit_key(const struct compilation *comp, const struct unit *unit)
{
    const struct target *target = &comp->target;
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add(&hasher, &comp->identity, sizeof(comp->identity));
    hasher_add_string(&hasher, target->machine.triple);
    hasher_add_string(&hasher, target->machine.cpu);
    hasher_add_string(&hasher, target->machine.features);
    hasher_add_u64(&hasher, target->optimization);
    hasher_add_u64(&hasher, target->emits);
    hasher_add_u64(&hasher, comp->request->output);
    hasher_add_u64(&hasher, comp->diagnostics.hide_warnings);
    hasher_add_u64(&hasher, comp->diagnostics.warnings_are_errors);
    hasher_add(&hasher, comp->diagnostics.groups, sizeof(comp->diagnostics.groups));
    hasher_add(&hasher, LLVMGetBufferStart(unit->bitcode), LLVMGetBufferSize(unit->bitcode));
    for (const char *const *symbol = target->loader_symbols; symbol && *symbol; symbol++)
        hasher_add_string(&hasher, *symbol);
    return hasher_finish(&hasher);
}

void unit_free(struct unit *unit)
{
    LLVMDisposeMemoryBufferp(&unit->bitcode);
    buffer_free(&unit->output);
    buffer_free(&unit->log);
}
