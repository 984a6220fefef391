/* The stack that a kernel's private variables need, along its deepest chain of direct calls. The
 * launcher leaves room for its own callbacks. */
#include <llvm-c/Target.h>
#include <sys/param.h>
#include <uthash.h>

#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/targets/elf.h"
#include "daemon/compiler/targets/host/host.h"
#include "daemon/compiler/targets/nvptx/nvptx.h"

/* This prefix and a kernel's symbol name an absolute symbol. Its value is twice the stack's size,
 * plus one if the stack may grow beyond that. */
#define SYMBOL_PREFIX "__jitc_stack."

struct stack {
    uint64_t size;
    bool dynamic;
};

struct measured {
    LLVMValueRef function;
    struct stack stack;
    UT_hash_handle hh;
};

struct survey {
    struct arena arena;
    struct measured *functions;
};

static void add_variable(struct stack *stack, LLVMTargetDataRef layout, LLVMValueRef variable)
{
    LLVMValueRef count = LLVMIsAConstantInt(LLVMGetOperand(variable, 0));
    uint64_t size = LLVMABISizeOfType(layout, LLVMGetAllocatedType(variable));
    stack->dynamic |= !count;
    stack->size = ALIGN_UP(stack->size, LLVMGetAlignment(variable)) +
                  MIN(size * (count ? LLVMConstIntGetZExtValue(count) : 0), UINT32_MAX);
}

static struct stack measure(struct survey *survey, LLVMValueRef function)
{
    struct measured *measured;
    HASH_FIND_PTR(survey->functions, &function, measured);
    if (measured)
        return measured->stack;

    /* A function that finds this value is called by the one being measured, so it is recursive. */
    measured = ARENA_NEW(&survey->arena, struct measured, 1);
    *measured = (struct measured){ .function = function, .stack.dynamic = true };
    HASH_ADD_PTR(survey->functions, function, measured);

    struct stack stack = { 0 };
    uint64_t deepest_call = 0;
    FOR_EACH_INSTRUCTION_OF (instruction, function) {
        if (LLVMIsAAllocaInst(instruction)) {
            add_variable(&stack, LLVMGetModuleDataLayout(LLVMGetGlobalParent(function)),
                         instruction);
        } else if (*ir_callee_name(instruction)) {
            struct stack called = measure(survey, LLVMGetCalledValue(instruction));
            deepest_call = MAX(deepest_call, called.size);
            stack.dynamic |= called.dynamic;
        }
    }
    stack.size += deepest_call;
    return measured->stack = stack;
}

void host_record_stack_sizes(LLVMModuleRef module)
{
    LLVMContextRef llvm = LLVMGetModuleContext(module);
    struct survey survey = { 0 };
    FOR_EACH_FUNCTION (function, module) {
        if (LLVMIsDeclaration(function) || global_is_local(function))
            continue;

        struct stack stack = measure(&survey, function);
        LLVMValueRef value = LLVMConstInt(LLVMInt64TypeInContext(llvm),
                                          2 * MIN(stack.size, UINT32_MAX) + stack.dynamic, false);
        LLVMAddAlias2(module, LLVMInt8TypeInContext(llvm), SPACE_GENERIC,
                      LLVMConstIntToPtr(value, LLVMPointerTypeInContext(llvm, SPACE_GENERIC)),
                      arena_printf(&survey.arena, SYMBOL_PREFIX "%s", value_name(function)));
    }
    HASH_CLEAR(hh, survey.functions);
    arena_free(&survey.arena);
}

void host_read_stack_sizes(struct compilation *comp, Elf *elf)
{
    const struct kernel_index *kernels = kernel_index_new(comp);
    Elf_Scn *section = elf_find_section(elf, ".dynsym");
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return;

    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        name = name ? string_after(name, SYMBOL_PREFIX) : NULL;
        jitc_kernel *kernel = name ? kernel_index_find(kernels, span_of_string(name)) : NULL;
        if (kernel) {
            kernel->private_memory = (uint32_t)(symbol.st_value / 2);
            kernel->dynamic_stack = symbol.st_value % 2;
        }
    }
}
