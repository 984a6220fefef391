/* The libraries stay open, lazily read, in a context of their own. Each compilation has another
 * context, so that earlier ones cannot affect it. The functions that it needs are copied out of the
 * libraries and read into that context as bitcode. */
#include "daemon/compiler/passes/builtins.h"

#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/ir/inlined_size.h"
#include "daemon/compiler/pipeline/compilation.h"
#include "proto/base/array.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Target.h>
#include <uthash.h>
#include <utlist.h>

/* LLVM's inliner would inline a function of this many instructions anyway. */
#define SMALL_FUNCTION 100
#define WRAPPER_PREFIX "__jitc_"

/* A symbol in which an older clang has spelled out the generic address space. */
struct old_spelling {
    char *signature; /* demangled, as today's clang has it */
    const char *symbol;
    UT_hash_handle hh;
};

/* Libraries that are linked together. Each set has its own context, since in a shared one the names
 * of one library's types would depend on which others had been opened before it. */
struct library_set {
    struct span bitcode[BUILTINS_MAX_LIBRARIES];
    LLVMModuleRef modules[BUILTINS_MAX_LIBRARIES];
    size_t count;
    struct buffer problem; /* why a library cannot be opened */
    struct diagnostics diagnostics;
    struct old_spelling *old_spellings;
    bool has_listed_spellings;
    struct library_set *next;
};

typedef ARRAY(LLVMValueRef) value_array;

static struct library_set *open_sets;

static struct library_set *open_set(const struct builtins *builtins)
{
    struct library_set *set = NULL;
    LL_FOREACH (open_sets, set)
        if (memcmp(set->bitcode, builtins->libraries, sizeof(set->bitcode)) == 0)
            return set;

    set = calloc(1, sizeof(*set));
    memcpy(set->bitcode, builtins->libraries, sizeof(set->bitcode));
    set->diagnostics = (struct diagnostics){ .log = &set->problem, .hide_warnings = true };
    LLVMContextRef context = module_new_context(&set->diagnostics);
    for (; set->count < BUILTINS_MAX_LIBRARIES && set->bitcode[set->count].data; set->count++) {
        struct span bitcode = set->bitcode[set->count];
        LLVMGetBitcodeModuleInContext2(
            context, LLVMCreateMemoryBufferWithMemoryRange(bitcode.data, bitcode.size, "", false),
            &set->modules[set->count]);
    }
    LL_PREPEND(open_sets, set);
    return set;
}

/* Returns the first definition of @name, or else its first declaration, or NULL. */
static LLVMValueRef find_symbol(const struct library_set *set, const char *name)
{
    LLVMValueRef declaration = NULL;
    for (size_t i = 0; i < set->count; i++) {
        LLVMValueRef global = module_find_global(set->modules[i], name);
        if (!global || global_is_local(global))
            continue;
        if (!LLVMIsDeclaration(global))
            return global;
        declaration = declaration ?: global;
    }
    return declaration;
}

static void add_old_spelling(struct library_set *set, const char *symbol)
{
    struct old_spelling *old = calloc(1, sizeof(*old));
    old->symbol = symbol;
    old->signature = bridge_demangle(symbol);
    for (char *at = old->signature; (at = strstr(at, " AS0"));)
        memmove(at, at + strlen(" AS0"), strlen(at + strlen(" AS0")) + 1);
    HASH_ADD_KEYPTR(hh, set->old_spellings, old->signature, strlen(old->signature), old);
}

/* Debian's ROCm has old spellings. Renames @declaration to the library's, if there is one. */
static LLVMValueRef find_old_spelling(struct library_set *set, LLVMValueRef declaration)
{
    if (!string_after(value_name(declaration), "_Z"))
        return NULL;
    for (size_t i = 0; !set->has_listed_spellings && i < set->count; i++)
        FOR_EACH_GLOBAL (global, set->modules[i])
            if (strstr(value_name(global), "U3AS0") && !global_is_local(global))
                add_old_spelling(set, value_name(global));
    set->has_listed_spellings = true;

    CLEANUP(freep) char *signature = bridge_demangle(value_name(declaration));
    struct old_spelling *old = NULL;
    HASH_FIND_STR(set->old_spellings, signature, old);
    if (!old)
        return NULL;
    LLVMSetValueName2(declaration, old->symbol, strlen(old->symbol));
    return find_symbol(set, old->symbol);
}

/* Renames @declaration to the library's wrapper of that overload, if there is one. A mangled name
 * starts with the length of the plain one. */
static LLVMValueRef find_wrapper(struct compilation *comp, const struct library_set *set,
                                 LLVMValueRef declaration)
{
    const char *mangled = string_after(value_name(declaration), "_Z");
    if (!mangled)
        return NULL;
    char *rest = NULL;
    size_t length = strtoul(mangled, &rest, 10) + strlen(WRAPPER_PREFIX);
    const char *symbol = arena_printf(&comp->arena, "_Z%zu" WRAPPER_PREFIX "%s", length, rest);
    LLVMValueRef wrapper = find_symbol(set, symbol);
    if (wrapper)
        LLVMSetValueName2(declaration, symbol, strlen(symbol));
    return wrapper;
}

static LLVMValueRef resolve(void *set, LLVMValueRef global, UNUSED bool *ret_define)
{
    return global_is_local(global) ? global : find_symbol(set, value_name(global));
}

/* The constants are folded at once, so that even at -O0 no code for other chips is generated. */
static void define_constants(const struct builtins *builtins, LLVMModuleRef module)
{
    for (size_t i = 0; i < BUILTINS_MAX_CONSTANTS && builtins->constants[i].name; i++) {
        LLVMValueRef variable = LLVMGetNamedGlobal(module, builtins->constants[i].name);
        if (!variable || !LLVMIsDeclaration(variable))
            continue;
        LLVMTypeRef type = LLVMGlobalGetValueType(variable);
        if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind)
            continue;
        const char *only_for = builtins->constants[i].only_for;
        LLVMValueRef value = LLVMConstInt(type, builtins->constants[i].value, false);
        bridge_fold_loads(variable, value, only_for ?: "");
        if (only_for)
            continue;
        LLVMSetInitializer(variable, value);
        LLVMSetGlobalConstant(variable, true);
        LLVMSetUnnamedAddress(variable, LLVMGlobalUnnamedAddr);
        global_internalize(variable);
    }
}

static bool is_declared_in(LLVMModuleRef module, LLVMValueRef global)
{
    LLVMValueRef namesake = module_find_global(module, value_name(global));
    return namesake && LLVMIsDeclaration(namesake);
}

/* Returns the bitcode of @roots and all that they reach, exporting what @program declares. */
static LLVMMemoryBufferRef copy_out(const struct builtins *builtins, struct library_set *set,
                                    LLVMModuleRef program, const value_array *roots)
{
    CLEANUP(LLVMDisposeModulep)
    LLVMModuleRef copy =
        bridge_extract(set->modules[0], false, roots->items, roots->count, resolve, set);
    LLVMSetTarget(copy, LLVMGetTarget(program));
    LLVMSetModuleDataLayout(copy, LLVMGetModuleDataLayout(program));
    define_constants(builtins, copy);

    FOR_EACH_GLOBAL (global, copy) {
        if (LLVMIsDeclaration(global))
            continue;
        if (!global_is_local(global) && is_declared_in(program, global))
            LLVMSetLinkage(global, LLVMExternalLinkage);
        else
            global_internalize(global);
    }
    bridge_remove_dead_globals(copy);
    return bridge_write_bitcode(copy);
}

/* A function is inlined only into one that agrees with it on these attributes. */
static void adopt_attributes(LLVMModuleRef library, LLVMValueRef model)
{
    static const char *const names[] = { "target-cpu", "target-features", "denormal-fp-math",
                                         "denormal-fp-math-f32", "frame-pointer" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct span value = model ? function_attribute(model, names[i]) : span_of(NULL, 0);
        FOR_EACH_FUNCTION (function, library)
            if (!LLVMIsDeclaration(function))
                function_set_attribute(function, names[i], value);
    }
}

/* Small builtins are optimized already, so they are inlined first to save the optimizer's time. */
static void hurry_small_functions(LLVMModuleRef library)
{
    CLEANUP(size_counter_free) struct size_counter counter = { .heeds_noinline = true };
    FOR_EACH_FUNCTION (function, library) {
        if (LLVMIsDeclaration(function) || inlined_size(&counter, function) > SMALL_FUNCTION)
            continue;
        function_mark(function, "alwaysinline");
        function_set_attribute(function, BRIDGE_ALREADY_OPTIMIZED, span_of_string(""));
    }
}

/* Internalizes the definitions that have come in for @roots, and replaces aliases by their targets.
 */
static void settle(LLVMModuleRef module, const value_array *roots)
{
    for (size_t i = 0; i < roots->count; i++) {
        LLVMValueRef global = module_find_global(module, value_name(roots->items[i]));
        if (global && !LLVMIsDeclaration(global))
            global_internalize(global);
    }
    FOR_EACH_ALIAS (alias, module) {
        if (global_is_local(alias)) {
            LLVMReplaceAllUsesWith(alias, LLVMAliasGetAliasee(alias));
            bridge_erase_global(alias);
        }
    }
}

static int link_roots(struct compilation *comp, const struct builtins *builtins,
                      struct library_set *set, LLVMModuleRef module, const value_array *roots)
{
    CLEANUP(LLVMDisposeMemoryBufferp)
    LLVMMemoryBufferRef bitcode = copy_out(builtins, set, module, roots);
    LLVMModuleRef library = module_read_bitcode(comp->llvm, memory_buffer_span(bitcode));
    if (!library)
        return JITC_ERROR_REJECTED;

    const jitc_program *program = &comp->program;
    adopt_attributes(library, program->kernel_count > 0
                                  ? LLVMGetNamedFunction(module, program->kernels[0]->symbol)
                                  : NULL);
    if (comp->target.optimization > 0)
        hurry_small_functions(library);
    if (!bridge_link_needed(module, library))
        return JITC_ERROR_REJECTED;
    settle(module, roots);
    return 0;
}

int builtins_link_from(struct compilation *comp, const struct builtins *builtins,
                       LLVMModuleRef module)
{
    struct library_set *set = open_set(builtins);
    if (set->diagnostics.failed)
        return compilation_fail(comp, JITC_ERROR_TOOLCHAIN,
                                "cannot read the builtin libraries for %s: %s",
                                comp->request->target, buffer_string(&set->problem));
    define_constants(builtins, module);

    CLEANUP(array_free) value_array roots = { 0 };
    FOR_EACH_GLOBAL (global, module) {
        if (!LLVMIsDeclaration(global))
            continue;
        LLVMValueRef found = find_wrapper(comp, set, global) ?: find_symbol(set, value_name(global)) ?: find_old_spelling(set, global);
        if (found && !LLVMIsDeclaration(found))
            ARRAY_ADD(&roots, found);
    }
    return roots.count > 0 ? link_roots(comp, builtins, set, module, &roots) : 0;
}

int builtins_link(struct compilation *comp, LLVMModuleRef module)
{
    return builtins_link_from(comp, &comp->target.builtins, module);
}
