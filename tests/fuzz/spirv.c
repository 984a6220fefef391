/* Any bytes as SPIR-V: reflected without validation, as shaderc's output is, and then validated and
 * translated. */
#include "daemon/compiler/spirv/spirv.h"
#include "daemon/compiler/module.h"

#include <llvm-c/Target.h>

static const struct machine machines[] = {
    { "amdgcn-amd-amdhsa", "gfx1030", "" },
    { "nvptx64-nvidia-cuda", "sm_90", "" },
};

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargets();
    LLVMInitializeAllTargetMCs();
    return 0;
}

static void run(struct span input, const struct machine *machine)
{
    static const jitc_constant constant = { .id = 1, .bits = 3 };
    static const jitc_request request = { .constants = &constant, .constant_count = 1 };
    struct job job = { .request = &request, .llvm = LLVMContextCreate(), .target.wave_size = 32 };
    CLEANUP(buffer_free) struct buffer out = { 0 };
    LLVMModuleRef module = NULL;

    if (machine)
        job.target.source = job.target.machine = *machine;
    int r =
        machine ? spirv_to_llvm(&job, input, &module) : spirv_to_spirv(&job, input, false, &out);

    /* A failure must say why. */
    if (r < 0 && !job.failure && !strstr(buffer_string(&job.log), "error: "))
        abort();
    LLVMContextDispose(job.llvm);
    buffer_free(&job.log);
    arena_free(&job.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    run(span_of(data, size), NULL);
    run(span_of(data, size), &machines[size / sizeof(uint32_t) % COUNT_OF(machines)]);
    return 0;
}
