/* The second half of separate compilation: the request's objects become one module. */
#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/languages/llvm/abi.h"
#include "daemon/compiler/languages/llvm/relax.h"
#include "daemon/compiler/pipeline/frontend.h"
#include "daemon/compiler/targets/nvptx/nvptx.h"

#include <uthash.h>

/* clLinkProgram's. */
static const struct option_spec options[] = {
    { .name = OPTION_CREATE_LIBRARY },
    { .name = OPTION_ENABLE_LINK_OPTIONS },
    { .name = "-cl-denorms-are-zero" },
    { .name = "-cl-no-signed-zeros" },
    { .name = "-cl-unsafe-math-optimizations" },
    { .name = "-cl-finite-math-only" },
    { .name = "-cl-fast-relaxed-math" },
    { .name = "-cl-no-subgroup-ifp" },
    { .name = "-w" },
    { .name = "-Werror" },
    { 0 },
};

struct symbol {
    const char *name;
    LLVMValueRef global;
    const struct object *owner;
    bool is_listed; /* as a kernel */
    UT_hash_handle hh;
};

static void symbols_free(struct symbol **table)
{
    HASH_CLEAR(hh, *table);
}

static struct symbol *find_symbol(struct symbol *table, const char *name)
{
    struct symbol *symbol = NULL;
    HASH_FIND_STR(table, name, symbol);
    return symbol;
}

static const char *readable_name(struct compilation *comp, LLVMValueRef global)
{
    const char *name = value_name(global);
    return arena_adopt(&comp->arena,
                       bridge_demangle(string_after(name, NVPTX_TWIN_PREFIX) ?: name));
}

static bool is_strong_definition(LLVMValueRef global)
{
    return !LLVMIsDeclaration(global) && LLVMGetLinkage(global) == LLVMExternalLinkage;
}

static bool are_of_one_kind(LLVMValueRef a, LLVMValueRef b)
{
    return LLVMTypeOf(a) == LLVMTypeOf(b) && !LLVMIsAGlobalVariable(a) == !LLVMIsAGlobalVariable(b);
}

/* LLVM's linker would stop at the first clash, and name neither object. */
static int add_symbol(struct compilation *comp, struct symbol **table, const struct object *owner,
                      LLVMValueRef global)
{
    struct symbol *symbol = find_symbol(*table, value_name(global));
    if (!symbol) {
        symbol = ARENA_NEW(&comp->arena, struct symbol, 1);
        *symbol = (struct symbol){ .name = value_name(global), .global = global, .owner = owner };
        HASH_ADD_STR(*table, name, symbol);
    } else if (!are_of_one_kind(symbol->global, global)) {
        return compilation_reject(comp, "'%s' is declared differently in %s and in %s",
                                  readable_name(comp, global), symbol->owner->name, owner->name);
    } else if (is_strong_definition(global) && is_strong_definition(symbol->global)) {
        return compilation_reject(comp, "'%s' is defined in both %s and %s",
                                  readable_name(comp, global), symbol->owner->name, owner->name);
    } else if (is_strong_definition(global)) {
        symbol->global = global;
        symbol->owner = owner;
    }
    return 0;
}

/* A kernel's twin could clash only where the kernel does. */
static int add_symbols(struct compilation *comp, struct symbol **table, const struct object *object)
{
    int r = 0;
    FOR_EACH_GLOBAL (global, object->module)
        if (!global_is_local(global) && !string_after(value_name(global), NVPTX_TWIN_PREFIX))
            r = add_symbol(comp, table, object, global) ?: r;
    return r;
}

#define APPEND_ALL(comp, list, count, from)                                                        \
    for (size_t i_ = 0; i_ < (from)->count; i_++)                                                  \
    (comp)->program.list = compilation_extend_list(comp, (comp)->program.list,                     \
                                                   (comp)->program.count++, (from)->list[i_])

/* Several objects may each have an instance of one kernel template. */
static void add_metadata(struct compilation *comp, struct symbol *table, const jitc_program *from)
{
    jitc_program *program = &comp->program;
    for (size_t i = 0; i < from->kernel_count; i++) {
        struct symbol *symbol = find_symbol(table, from->kernels[i]->symbol);
        if (!symbol || symbol->is_listed)
            continue;
        symbol->is_listed = true;
        program->kernels = compilation_extend_list(comp, program->kernels, program->kernel_count++,
                                                   from->kernels[i]);
    }
    APPEND_ALL(comp, lowered_names, lowered_name_count, from);
    APPEND_ALL(comp, constants, constant_count, from);
    APPEND_ALL(comp, structs, struct_count, from);
}

static int gather(struct compilation *comp, const struct object *objects, size_t count)
{
    CLEANUP(symbols_free) struct symbol *table = NULL;
    int r = 0;
    for (size_t i = 0; i < count; i++) {
        const char *triple = LLVMGetTarget(objects[i].module);
        if (!string_equal(triple, LLVMGetTarget(objects[0].module)))
            return compilation_reject(comp, "%s is for %s, and %s for %s", objects[0].name,
                                      LLVMGetTarget(objects[0].module), objects[i].name, triple);
        r = add_symbols(comp, &table, &objects[i]) ?: r;
        add_metadata(comp, table, &objects[i].label.program);
    }
    return r;
}

/* Leaves all in the first object's module. */
static int merge(struct compilation *comp, const struct object *objects, size_t count)
{
    LLVMModuleRef *modules = ARENA_NEW(&comp->arena, LLVMModuleRef, count);
    for (size_t i = 0; i < count; i++)
        modules[i] = objects[i].module;
    size_t linked = bridge_link_all(modules, count);
    if (linked < count)
        return compilation_reject(comp, "%s cannot be linked with the objects before it",
                                  objects[linked].name);
    return 0;
}

/* A SPIR-V module that imports a function cannot know that it is a kernel, which is called through
 * its twin. */
static void call_twin_instead(struct compilation *comp, LLVMValueRef kernel)
{
    LLVMValueRef twin = nvptx_twin_of(comp, kernel);
    FOR_EACH_LLVM(LLVMUseRef, use, twin ? LLVMGetFirstUse(kernel) : NULL, LLVMGetNextUse)
    {
        LLVMValueRef call = LLVMIsACallInst(LLVMGetUser(use));
        if (call && LLVMGetCalledValue(call) == kernel)
            LLVMSetOperand(call, LLVMGetNumOperands(call) - 1, twin);
    }
}

static bool is_miscalled(LLVMValueRef function)
{
    FOR_EACH_USE (use, function) {
        LLVMValueRef call = LLVMIsACallInst(LLVMGetUser(use));
        if (call && LLVMGetCalledValue(call) == function &&
            (LLVMGetCalledFunctionType(call) != LLVMGlobalGetValueType(function) ||
             LLVMGetInstructionCallConv(call) != LLVMGetFunctionCallConv(function)))
            return true;
    }
    return false;
}

/* The optimizer would take such a call for unreachable, and delete the code around it. */
static int check_calls(struct compilation *comp, LLVMModuleRef module)
{
    int r = 0;
    FOR_EACH_FUNCTION (function, module)
        if (!LLVMIsDeclaration(function) && is_miscalled(function))
            r = compilation_reject(comp,
                                   "'%s' is declared with other types than it is defined with",
                                   readable_name(comp, function));
    return r;
}

static int check_request(struct compilation *comp)
{
    if (comp->request->object_count == 0)
        return compilation_fail(comp, JITC_ERROR_OPTION, "a link needs at least one object");
    if (options_has(&comp->options, OPTION_ENABLE_LINK_OPTIONS) &&
        !options_has(&comp->options, OPTION_CREATE_LIBRARY))
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "the option " OPTION_ENABLE_LINK_OPTIONS
                                " needs " OPTION_CREATE_LIBRARY);
    return 0;
}

static int compile(struct compilation *comp, LLVMModuleRef *ret_module)
{
    size_t count = comp->request->object_count;
    struct object *objects = ARENA_NEW(&comp->arena, struct object, count);
    int r = check_request(comp);
    for (size_t i = 0; r == 0 && i < count; i++)
        r = object_read(comp, i, &objects[i]);
    if (r == 0)
        r = gather(comp, objects, count);
    if (r < 0)
        return r;

    relax_objects(comp, objects, count);
    LLVMModuleRef whole = objects[0].module;
    r = merge(comp, objects, count);
    if (r < 0)
        return r;
    FOR_EACH_FUNCTION (function, whole)
        call_twin_instead(comp, function);
    r = check_calls(comp, whole);
    if (r == 0)
        r = abi_adopt(comp, whole);
    if (r == 0)
        *ret_module = whole;
    return r;
}

const struct frontend link_frontend = {
    .calls = LIBRARY_OPENCL | LIBRARY_VENDOR,
    .options = options,
    .compile = compile,
};
