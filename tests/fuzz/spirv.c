/* Any bytes as SPIR-V: reflected without validation, as shaderc's output is, and then validated and
 * translated. */
#include "daemon/compiler/languages/spirv/spirv.h"
#include "daemon/compiler/ir/module.h"

#define NEIGHBOURS 16

static const struct machine machines[] = {
    { "amdgcn-amd-amdhsa", "gfx1030", "" },
    { "nvptx64-nvidia-cuda", "sm_90", "" },
};

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Changed bytes seldom get past the validator. A word that is off by a little, or that is a copy of
 * a neighbour, often does. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    size_t count = size / sizeof(uint32_t);
    if (count < NEIGHBOURS || rand_r(&seed) % 4 == 0)
        return LLVMFuzzerMutate(data, size, max_size);

    size_t at = (size_t)rand_r(&seed) % count;
    size_t from =
        rand_r(&seed) % 2 ? at : (at + count - (size_t)rand_r(&seed) % NEIGHBOURS) % count;
    uint32_t word;
    memcpy(&word, data + from * sizeof(word), sizeof(word));
    if (from == at)
        word += (uint32_t)(rand_r(&seed) % NEIGHBOURS - NEIGHBOURS / 2);
    memcpy(data + at * sizeof(word), &word, sizeof(word));
    return size;
}

static void run(struct span input, const struct machine *machine)
{
    static const jitc_constant constant = { .id = 1, .bits = 3 };
    static const jitc_request request = { .constants = &constant, .constant_count = 1 };
    struct compilation comp = { .request = &request,
                                .llvm = LLVMContextCreate(),
                                .target.wave_size = 32 };
    CLEANUP(buffer_free) struct buffer out = { 0 };
    LLVMModuleRef module = NULL;

    if (machine)
        comp.target.source = comp.target.machine = *machine;
    int r = machine ? spirv_to_llvm(&comp, input, SPIRV_FROM_CLIENT, &module)
                    : spirv_to_spirv(&comp, input, SPIRV_FROM_GLSL, &out);

    /* A failure must say why. */
    if (r < 0 && !comp.failure && !strstr(buffer_string(&comp.log), "error: "))
        abort();
    LLVMContextDispose(comp.llvm);
    buffer_free(&comp.log);
    arena_free(&comp.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    run(span_of(data, size), NULL);
    run(span_of(data, size), &machines[size / sizeof(uint32_t) % COUNT_OF(machines)]);
    return 0;
}
