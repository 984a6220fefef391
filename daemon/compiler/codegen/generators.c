#include "daemon/compiler/codegen/generators.h"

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

struct generator *generator_take(const struct target *target, LLVMCodeGenFileType emits)
{
    const struct machine *machine = &target->machine;
    struct buffer settings = { 0 };
    buffer_printf(&settings, "%s %s %s %u %d", machine->triple, machine->cpu, machine->features,
                  target->optimization, emits);

    struct generator *generator = take_idle(buffer_span(&settings));
    if (generator) {
        buffer_free(&settings);
        return generator;
    }
    generator = calloc(1, sizeof(*generator));
    generator->settings = settings;
    generator->llvm = bridge_generator_new(create_machine(target), target->optimization, emits);
    return generator;
}

void generator_give_back(struct generator *generator)
{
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
    free(generator);
}
