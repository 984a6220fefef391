#include "daemon/compiler/codegen/generators.h"

#include "daemon/compiler/ir/edit.h"

#include <err.h>
#include <pthread.h>
#include <sysexits.h>
#include <utlist.h>

#define MAX_IDLE 32

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct generator *idle; /* the most recently used first */
static size_t idle_count;

static LLVMTargetMachineRef create_machine(const struct target *target)
{
    static const LLVMCodeGenOptLevel levels[] = { LLVMCodeGenLevelNone, LLVMCodeGenLevelLess,
                                                  LLVMCodeGenLevelDefault,
                                                  LLVMCodeGenLevelAggressive };
    const struct machine *machine = &target->machine;
    LLVMTargetRef llvm_target = NULL;
    char *problem = NULL;
    if (LLVMGetTargetFromTriple(machine->triple, &llvm_target, &problem))
        errx(EX_SOFTWARE, "%s", problem);
    return LLVMCreateTargetMachine(llvm_target, machine->triple, machine->cpu, machine->features,
                                   levels[target->optimization], LLVMRelocPIC,
                                   LLVMCodeModelDefault);
}

static struct generator *take_idle(struct span settings)
{
    struct generator *generator = NULL;
    pthread_mutex_lock(&lock);
    DL_FOREACH (idle, generator)
        if (span_equal(buffer_span(&generator->settings), settings))
            break;
    if (generator) {
        DL_DELETE(idle, generator);
        idle_count--;
    }
    pthread_mutex_unlock(&lock);
    return generator;
}

struct generator *generator_take(const struct target *target, LLVMCodeGenFileType emits,
                                 bool may_be_used)
{
    const struct machine *machine = &target->machine;
    struct buffer settings = { 0 };
    buffer_printf(&settings, "%s %s %s %u %d", machine->triple, machine->cpu, machine->features,
                  target->optimization, emits);

    struct generator *generator = may_be_used ? take_idle(buffer_span(&settings)) : NULL;
    if (generator) {
        buffer_free(&settings);
        return generator;
    }
    generator = calloc(1, sizeof(*generator));
    generator->settings = settings;
    generator->emits_text = emits == LLVMAssemblyFile;
    generator->llvm = bridge_generator_new(create_machine(target), target->optimization, emits);
    return generator;
}

static bool has_assembly(LLVMValueRef function)
{
    FOR_EACH_INSTRUCTION_OF (instruction, function)
        if ((LLVMIsACallInst(instruction) || LLVMIsACallBrInst(instruction)) &&
            LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)))
            return true;
    return false;
}

/* Between modules the passes reset all but the target's streamer, which keeps the features of the
 * first module and what assembly or debug information has told it. Writes what two modules must
 * agree on to share the passes, or returns false for one that must have its own. */
static bool describe_for_streamer(LLVMModuleRef module, struct buffer *settings)
{
    size_t assembly_size = 0;
    LLVMGetModuleInlineAsm(module, &assembly_size);
    if (assembly_size > 0 || LLVMGetNamedMetadataNumOperands(module, "llvm.dbg.cu") > 0)
        return false;

    FOR_EACH_FUNCTION (function, module) {
        if (LLVMIsDeclaration(function))
            continue;
        struct span cpu = function_attribute(function, "target-cpu");
        struct span features = function_attribute(function, "target-features");
        CLEANUP(buffer_free) struct buffer own = { 0 };
        buffer_add(&own, cpu.data, cpu.size);
        buffer_add_string(&own, " ");
        buffer_add(&own, features.data, features.size);
        if (settings->size == 0)
            buffer_add(settings, own.data, own.size);
        if (has_assembly(function) || !span_equal(buffer_span(&own), buffer_span(settings)))
            return false;
    }
    return settings->size > 0;
}

LLVMMemoryBufferRef generator_emit(struct generator *generator, const struct target *target,
                                   LLVMModuleRef module)
{
    struct buffer settings = { 0 };
    /* The streamer of text also remembers its section, and would leave out a directive. */
    if (!target->passes_are_reusable || generator->emits_text ||
        !describe_for_streamer(module, &settings)) {
        buffer_free(&settings);
        return bridge_emit(generator->llvm, module, BRIDGE_OWN_PASSES);
    }
    bool fits = span_equal(buffer_span(&settings), buffer_span(&generator->emitted_for));
    buffer_free(&generator->emitted_for);
    generator->emitted_for = settings;
    return bridge_emit(generator->llvm, module, fits ? BRIDGE_KEPT_PASSES : BRIDGE_PASSES_TO_KEEP);
}

void generator_give_back(struct generator *generator)
{
    generator->is_used = true;
    struct generator *oldest = NULL;
    pthread_mutex_lock(&lock);
    DL_PREPEND(idle, generator);
    if (idle_count == MAX_IDLE) {
        oldest = idle->prev;
        DL_DELETE(idle, oldest);
    } else {
        idle_count++;
    }
    pthread_mutex_unlock(&lock);
    generator_free(oldest);
}

void generator_free(struct generator *generator)
{
    if (!generator)
        return;
    bridge_generator_free(generator->llvm);
    buffer_free(&generator->settings);
    buffer_free(&generator->emitted_for);
    free(generator);
}
