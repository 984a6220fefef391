/* The drop-in for hiprtc, which is also a part of libamdhip64 up to ROCm 6. Programs and links are
 * two kinds of object. */
#include "client/dropin/core/lock.h"
#include "client/dropin/core/reasons.h"
#include "client/dropin/rtc/arguments.h"
#include "client/dropin/rtc/native.h"
#include "proto/abi/hip_device.h"

enum {
    HIPRTC_JIT_MAX_REGISTERS = 0,
    HIPRTC_JIT_THREADS_PER_BLOCK = 1,
    HIPRTC_JIT_OPTIMIZATION_LEVEL = 7,
    HIPRTC_JIT_IR_TO_ISA_OPT_EXT = 10000,
    HIPRTC_JIT_IR_TO_ISA_OPT_COUNT_EXT = 10001,
};

#define UNKNOWN_TARGET "the target is unknown"

static const struct compiler_traits traits = {
    .name = "hiprtc",
    .variables =
        LIST("HIPRTC_", "AMD_COMGR_", "GPU_ENABLE_W", "HIP_PATH", "ROCM_PATH", "LLVM_PATH"),
    .companions = LIST(NULL),
    .back_end = "libamd_comgr",
    /* clang's driver looks for these, although the linker is inside comgr and CUDA has no part. */
    .idle_files = LIST("ld.lld", "*-ld.lld", "ptxas", "libdevice.*.bc", "crtbegin.o"),
    .source_places = LIST("TMPDIR"),
    .finds_cuda_in_vain = true,
    .shows_use_of_clock = true,
};

static const struct rtc_function program_functions[] = {
    { "hiprtcCreateProgram", RTC_CREATES, "Hsn#ll" },
    { "hiprtcDestroyProgram", RTC_DESTROYS, "H" },
    { "hiprtcAddNameExpression", RTC_ADDS, "he" },
    { "hiprtcCompileProgram", RTC_COMPILES, "h#o" },
    { "hiprtcGetProgramLog", RTC_GIVES_LOG, NULL },
    { "hiprtcGetCode", RTC_GIVES_CODE, NULL },
    { "hiprtcGetBitcode", RTC_GIVES_CODE, NULL },
    { "hiprtcGetLoweredName", RTC_GIVES_LOWERED_NAME, NULL },
    { 0 },
};

static const struct rtc_function link_functions[] = {
    { "hiprtcLinkCreate", RTC_CREATES, "#IWH" },   { "hiprtcLinkDestroy", RTC_DESTROYS, "h" },
    { "hiprtcLinkAddData", RTC_ADDS, "hib-t0" },   { "hiprtcLinkAddFile", RTC_ADDS, "hif0" },
    { "hiprtcLinkComplete", RTC_COMPILES, "hr-" }, { 0 },
};

static const struct option_rule option_rules[] = {
    { "@(g!(0|pu-*|cc-*)|debug-info-kind|fcoverage-*|fprofile-*)", OPTION_USES_DIRECTORY },
    { "@(save-temps|save-stats|ftime-*|time-passes|stats|print-*|ast-dump*|fdump-*|v|###)",
      OPTION_HAS_EFFECTS },
    { "@(X*|W[alp]|mllvm)", OPTION_FORWARDS },
    { 0 },
};

/* Opens the HIP runtime that the process has loaded. Returns NULL unless there is just one. */
static void *open_runtime(void)
{
    CLEANUP(libraries_free) struct libraries libraries = { 0 };
    const char *path = NULL;
    size_t count = 0;
    if (libraries_list(&libraries) < 0)
        return NULL;
    for (size_t i = 0; i < libraries.all.count; i++) {
        if (string_after(libraries.all.items[i].soname, "libamdhip64")) {
            path = libraries.all.items[i].path;
            count++;
        }
    }
    return count == 1 ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* hiprtc builds for the calling thread's device, unless an option names a target. */
static const char *target_of_device(struct arena *arena)
{
    void *runtime = open_runtime();
    if (!runtime)
        return NULL;
    int (*get_device)(int *) = dlsym(runtime, "hipGetDevice");
    int device;
    char target[HIP_TARGET_BYTES];
    bool is_known =
        get_device && !get_device(&device) && hip_device_target(runtime, device, target);
    dlclose(runtime);
    return is_known ? arena_strdup(arena, target) : NULL;
}

static const char *add_device(struct hasher *key)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    const char *target = target_of_device(&arena);
    if (!target)
        return UNKNOWN_TARGET;
    hasher_add_string(key, target);
    return NULL;
}

static unsigned kinds_of_environment(void)
{
    const char *const *names =
        LIST("AMD_COMGR_SAVE_TEMPS", "AMD_COMGR_REDIRECT_LOGS", "AMD_COMGR_TIME_STATISTICS");
    for (; *names; names++)
        if (!string_equal(getenv(*names) ?: "0", "0"))
            return OPTION_HAS_EFFECTS;
    return option_kinds_in_line(option_rules, getenv("HIPRTC_LINK_OPTIONS_APPEND"));
}

/* How often the process has compiled each program for a link. */
static struct repeat {
    struct digest inputs;
    uint64_t count;
    UT_hash_handle hh;
} *repeats;
DEFINE_LOCK(repeats)

/* ROCm 6 names symbols after a random ID, and a link fails if two of its objects have the same. So
 * the second compile of a program has a result of its own, as has the third. */
static const char *add_ordinal(const struct rtc_program *program, struct hasher *key)
{
    struct hasher hasher = program->inputs;
    hasher_add_string(&hasher, basename(program->name));
    CLEANUP(freep) struct repeat *first = malloc(sizeof(*first));
    if (!first)
        return REASON_NO_MEMORY;
    *first = (struct repeat){ .inputs = hasher_finish(&hasher) };

    struct repeat *repeat;
    lock_repeats();
    HASH_FIND(hh, repeats, &first->inputs, sizeof(first->inputs), repeat);
    if (!repeat) {
        HASH_ADD(hh, repeats, inputs, sizeof(first->inputs), first);
        repeat = HASH_WAS_ADDED(first) ? MOVE(first) : NULL;
    }
    if (repeat)
        hasher_add_u64(key, repeat->count++);
    unlock_repeats();
    return repeat ? NULL : REASON_NO_MEMORY;
}

/* What follows @start in the last option that has it, or NULL. */
static const char *find_option(const struct rtc_program *program, const char *start)
{
    const char *value = NULL;
    for (const char *const *option = arguments_options(program); *option; option++)
        value = string_after(*option, start) ?: value;
    return value;
}

static const char *target_of_options(const struct rtc_program *program)
{
    const char *target =
        find_option(program, "--offload-arch=") ?: find_option(program, "--gpu-architecture=");
    return target && string_after(target, "gfx") ? target : NULL;
}

static const char *before_compile(const struct rtc_program *program, struct hasher *key,
                                  unsigned *kinds)
{
    bool needs_own_id = find_option(program, "-fgpu-rdc") && !find_option(program, "-cuid=");
    *kinds |= kinds_of_environment();
    const char *reason = needs_own_id ? add_ordinal(program, key) : NULL;
    return reason || target_of_options(program) ? reason : add_device(key);
}

/* hiprtc keeps the address of the compiler's options, and reads them only when it links. */
static const char *before_link(const struct rtc_program *link, struct hasher *key, unsigned *kinds)
{
    const int *names = (const int *)link->first->args[1];
    const uintptr_t *values = (const uintptr_t *)link->first->args[2];
    const char *const *options = NULL;
    size_t count = 0;
    for (size_t i = 0; i < link->first->list_length; i++) {
        switch (names[i]) {
        case HIPRTC_JIT_IR_TO_ISA_OPT_EXT:
            options = (const char *const *)values[i];
            break;
        case HIPRTC_JIT_IR_TO_ISA_OPT_COUNT_EXT:
            count = values[i];
            break;
        case HIPRTC_JIT_MAX_REGISTERS:
        case HIPRTC_JIT_THREADS_PER_BLOCK:
        case HIPRTC_JIT_OPTIMIZATION_LEVEL:
            hasher_add_u64(key, (uint64_t)names[i] << 32 | (uint32_t)values[i]);
            break;
        default:
            return "a link has an option that jitc does not know";
        }
    }

    *kinds |= kinds_of_environment();
    for (size_t i = 0; options && i < count && options[i]; i++) {
        hasher_add_string(key, options[i]);
        *kinds |= option_kinds(option_rules, options[i]);
    }
    return add_device(key);
}

/* hiprtcVersion() gives 9.0 in every ROCm, so the library's name has to tell. */
static bool is_rocm_5(const struct rtc_program *program)
{
    CLEANUP(libraries_free) struct libraries libraries = { 0 };
    const struct library *library =
        libraries_list(&libraries) < 0
            ? NULL
            : libraries_find_at(&libraries, (const void *)program->last->real);
    return !library || strstr(library->soname, ".so.5");
}

static const char *aim(const struct rtc_program *program, struct arena *arena,
                       jitc_request *request)
{
    if (kinds_of_environment() || !string_is_empty(getenv("HIPRTC_LINK_OPTIONS_APPEND")))
        return REASON_OPTIONS_VARIABLE;
    request->target = target_of_options(program) ?: target_of_device(arena);
    request->output = JITC_OUTPUT_BINARY;
    request->options = is_rocm_5(program) ? "-mcode-object-version=4" : "";
    return request->target ? NULL : UNKNOWN_TARGET;
}

static const struct rtc_native native = {
    .language = JITC_LANGUAGE_HIP,
    .default_name = "CompileSourceCode",
    .binary_getter = "hiprtcGetCode",
    .refusals = (const struct rtc_refusal[]){ { "fgpu-rdc", REASON_RELOCATABLE }, { 0 } },
    .aim = aim,
};

static const struct rtc_api programs = {
    &traits,
    program_functions,
    option_rules,
    .options_variable = "HIPRTC_COMPILE_OPTIONS_APPEND",
    .legible_output = "hiprtcGetCode",
    .native = &native,
    .before_lookup = before_compile,
};

static const struct rtc_api links = {
    &traits,
    link_functions,
    option_rules,
    .before_lookup = before_link,
};

EXPORT adapter_function jitc_hiprtc_call;
uintptr_t jitc_hiprtc_call(struct redirected_library *library, const struct redirected_call *call,
                           const uintptr_t args[MAX_CALL_ARGS])
{
    return rtc_dispatch(string_after(call->name, "hiprtcLink") ? &links : &programs, library, call,
                        args);
}
