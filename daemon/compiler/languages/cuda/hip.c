/* HIP device code, with the options of clang that hiprtc's users pass. */
#include "daemon/compiler/languages/cuda/dialect.h"
#include "daemon/compiler/pipeline/frontend.h"
#include "proto/base/text.h"

#define MAX_THREADS 1024
#define STANDARDS "c++11|c++14|c++17|c++20|c++23|gnu++11|gnu++14|gnu++17|gnu++20|gnu++23"

static const struct option_spec options[] = {
    { .name = "--offload-arch=", .form = OPTION_JOINED },
    { .name = "--gpu-architecture=", .form = OPTION_JOINED },
    { "-std=", OPTION_JOINED, .values = STANDARDS },
    { "--std=", OPTION_JOINED, .values = STANDARDS },
    { "-ffp-contract=", OPTION_JOINED, .values = "fast|fast-honor-pragmas|on|off" },
    { .name = "--gpu-max-threads-per-block=", .form = OPTION_JOINED },
    { .name = "-ffast-math" },
    { .name = "-fgpu-approx-transcendentals" },
    { .name = "-fgpu-flush-denormals-to-zero" },
    { .name = "-fno-hip-fp32-correctly-rounded-divide-sqrt" },
    { .name = "-munsafe-fp-atomics" },
    { .name = "-gline-tables-only" },
    { .name = "-fgpu-rdc" },
    { .name = "-fno-gpu-rdc" },
    { .name = "-fcuda-flush-denormals-to-zero" },
    { .name = "-fno-signed-zeros" },
    { .name = "-fno-rtti" },
    { .name = "-ftemplate-depth=", .form = OPTION_JOINED },
    { .name = "-fconstexpr-depth=", .form = OPTION_JOINED },
    { .name = "-fconstexpr-steps=", .form = OPTION_JOINED },
    /* jitc always does what these ask for. */
    { .name = "-fno-strict-aliasing" },
    { .name = "-fno-exceptions" },
    { .name = "-funroll-loops" },
    { .name = "-nogpuinc" },
    { 0 },
};

static const char *const flush_denormals[] = { "-fdenormal-fp-math-f32=preserve-sign,preserve-sign",
                                               NULL };

/* These are the arguments that clang's driver would make of an option. Others are passed
 * unchanged. */
static const struct {
    const char *option;
    const char *const *args;
} translations[] = {
    { "--offload-arch=", NULL },
    { "--gpu-architecture=", NULL },
    { "-fgpu-rdc", NULL },
    { "-fno-gpu-rdc", NULL },
    { "-fno-strict-aliasing", NULL },
    { "-fno-exceptions", NULL },
    { "-nogpuinc", NULL },
    { "-fgpu-flush-denormals-to-zero", flush_denormals },
    { "-fcuda-flush-denormals-to-zero", flush_denormals },
    { "-gline-tables-only",
      (const char *const[]){ "-debug-info-kind=line-tables-only", "-dwarf-version=5", NULL } },
    { "-munsafe-fp-atomics", (const char *const[]){ "-fatomic-ignore-denormal-mode", NULL } },
    { "-ffast-math",
      (const char *const[]){ "-ffast-math", "-menable-no-infs", "-menable-no-nans", "-fapprox-func",
                             "-funsafe-math-optimizations", "-fno-signed-zeros", "-mreassociate",
                             "-freciprocal-math", "-ffinite-math-only", "-complex-range=basic",
                             "-fgpu-approx-transcendentals", NULL } },
};

static bool is_own(const struct option_spec *spec)
{
    return (uintptr_t)spec - (uintptr_t)options < sizeof(options);
}

static void add_option(struct compilation *comp, struct clang_args *args,
                       const struct build_option *option)
{
    for (size_t i = 0; i < COUNT_OF(translations); i++) {
        if (string_equal(option->spec->name, translations[i].option)) {
            clang_args_add(comp, args, translations[i].args);
            return;
        }
    }
    CLANG_ARGS_ADD(comp, args,
                   arena_printf(&comp->arena, "%s%s", option->spec->name, option->value));
}

static int check_options(struct compilation *comp)
{
    const char *target = comp->request->target;
    const char *architecture = options_value(&comp->options, "--offload-arch=")
                                   ?: options_value(&comp->options, "--gpu-architecture=");
    if (architecture && !string_equal(architecture, target))
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "--offload-arch=%.200s is not the target, %s", architecture,
                                target);

    const char *threads = options_value(&comp->options, "--gpu-max-threads-per-block=");
    uint64_t count = 0;
    if (threads && (text_parse_count(threads, MAX_THREADS, &count) < 0 || count == 0))
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "--gpu-max-threads-per-block takes 1 to %d, not '%.200s'",
                                MAX_THREADS, threads);

    return options_has(&comp->options, "-fgpu-rdc") ? dialect_check_relocatable(comp, "-fgpu-rdc")
                                                    : 0;
}

static int add_args(struct compilation *comp, struct clang_args *args)
{
    /* Sources and ROCm's headers count on the wave's size, which clang no longer defines. */
    CLANG_ARGS_ADD(
        comp, args, "-std=c++17", "-fhip-new-launch-api", "-D__HIP_PLATFORM_AMD__=1",
        arena_printf(&comp->arena, "-D__AMDGCN_WAVEFRONT_SIZE=%u", comp->target.wave_size),
        "-D__AMDGCN_WAVEFRONT_SIZE__=__AMDGCN_WAVEFRONT_SIZE");
    for (size_t i = 0; i < comp->options.count; i++)
        if (is_own(comp->options.items[i].spec))
            add_option(comp, args, &comp->options.items[i]);
    return check_options(comp);
}

static const struct dialect hip = {
    .name = "hip",
    .backend = "amd",
    .refusal = "HIP is compiled for AMD's targets",
    .directory = "/opt/rocm/include",
    .runtime_header = "hip/hip_runtime.h",
    .advice = "HIP's headers (libamdhip64-dev), or name their directory with -I",
    .add_args = add_args,
};

static int compile(struct compilation *comp, LLVMModuleRef *ret_module)
{
    return dialect_compile(comp, &hip, ret_module);
}

static int describe(struct compilation *comp)
{
    return dialect_describe(comp, &hip);
}

/* cuda_frontend loads the headers of both. */
const struct frontend hip_frontend = {
    .calls = LIBRARY_VENDOR,
    .has_exact_sqrt = true,
    .options = options,
    .shared_options = clang_options,
    .compile = compile,
    .describe = describe,
};
