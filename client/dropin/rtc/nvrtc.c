/* The drop-in for NVRTC. */
#include "client/dropin/rtc/arguments.h"
#include "client/dropin/rtc/clock.h"
#include "client/dropin/rtc/native.h"
#include "client/dropin/rtc/pch.h"

static const struct compiler_traits traits = {
    .name = "nvrtc",
    .variables = LIST("NVRTC", "NVVM", "NV_NVVM", "LIBNVVM", "LLVM_OVERRIDE", "EDG_"),
    .companions = LIST("libnvrtc-builtins"),
    .idle_files = LIST(".nvrtc_install.lock", ".nvrtc_headers_version"),
};

static const struct rtc_function functions[] = {
    { "nvrtcCreateProgram", RTC_CREATES, "Hsn#ll" },
    { "nvrtcDestroyProgram", RTC_DESTROYS, "H" },
    { "nvrtcAddNameExpression", RTC_ADDS, "he" },
    { "nvrtcCompileProgram", RTC_COMPILES, "h#o" },
    { "nvrtcGetProgramLog", RTC_GIVES_LOG, NULL },
    { "nvrtcGetPTX", RTC_GIVES_CODE, NULL },
    { "nvrtcGetCUBIN", RTC_GIVES_CODE, NULL },
    { "nvrtcGetLTOIR", RTC_GIVES_CODE, NULL },
    { "nvrtcGetNVVM", RTC_GIVES_CODE, NULL },
    { "nvrtcGetOptiXIR", RTC_GIVES_CODE, NULL },
    { "nvrtcGetTileIR", RTC_GIVES_CODE, NULL },
    { "nvrtcGetLoweredName", RTC_GIVES_LOWERED_NAME, NULL },
    { "nvrtcGetPCHCreateStatus", RTC_GIVES_STATUS, NULL },
    { "nvrtcGetPCHHeapSizeRequired", RTC_GIVES_NUMBER, NULL },
    { 0 },
};

static const struct option_rule option_rules[] = {
    { "@(G|g|device-debug|debug)", OPTION_USES_DIRECTORY },
    { "@(lineinfo|line-info|generate-line-info)", OPTION_USES_DIRECTORY },
    { "@(dlto|lto|dlink-time-opt|gen-opt-lto|optix-ir)", OPTION_USES_DIRECTORY },
    { "@(create-pch|use-pch|pch-dir)", OPTION_HAS_EFFECTS },
    { "@(time|fdevice-time-trace|keep|keep-dir|dump*)", OPTION_HAS_EFFECTS },
    { "@(X*|ptxas-options)", OPTION_FORWARDS },
    { 0 },
};

/* The compile would begin by unpacking NVRTC's own headers, unless they are there. Doing that first
 * gives a hit the same effect, and makes them headers like any others. */
static const char *install_headers(const struct rtc_program *program, const char *const *options)
{
    const char *folder = NULL;
    for (; *options; options++)
        folder = string_after(*options + strspn(*options, "-"), "use-bundled-headers=") ?: folder;
    if (folder && RTC_CALL(program->library, "nvrtcInstallBundledHeaders", (uintptr_t)folder))
        return "the bundled headers cannot be installed";
    return NULL;
}

static const char *before_compile(const struct rtc_program *program, struct hasher *key,
                                  UNUSED unsigned *kinds)
{
    /* A program that is told that the heap was too small enlarges it, and compiles again. */
    const char *const *options = arguments_options(program);
    size_t heap_size = 0;
    if (pch_is_asked_for((int)program->last->list_length, options))
        RTC_CALL(program->library, "nvrtcGetPCHHeapSize", (uintptr_t)&heap_size);
    hasher_add_u64(key, heap_size);
    return install_headers(program, options);
}

static int compile(any_function *real, const uintptr_t *args, struct watch *watch)
{
    if (pch_is_asked_for((int)args[1], (const char *const *)args[2]))
        return pch_compile(real, args, watch);

    int status = (int)call_with(real, args);
    if (watch && status == RTC_SUCCESS)
        watch->clears_clock = clock_was_unused;
    return status;
}

/* The value of the last option for the architecture, or NULL. */
static const char *find_architecture(const char *const *options)
{
    const char *value = NULL;
    for (; *options; options++) {
        const char *rest =
            string_after(*options, "-arch") ?: string_after(*options, "--gpu-architecture");
        if (rest)
            value = *rest ? rest + 1 : options[1];
    }
    return value;
}

static const char *aim(const struct rtc_program *program, struct arena *arena,
                       jitc_request *request)
{
    int major = 0, minor = 0;
    RTC_CALL(program->library, "nvrtcVersion", (uintptr_t)&major, (uintptr_t)&minor);
    const char *architecture = find_architecture(arguments_options(program))
                                   ?: major == 13 ? "compute_75"
                                                  : "";
    const char *chip = string_after(architecture, "sm_") ?: string_after(architecture, "compute_");
    if (!chip)
        return "the options name no architecture that jitc knows";

    request->target = arena_printf(arena, "sm_%s", chip);
    request->output = *architecture == 's' ? JITC_OUTPUT_BINARY : JITC_OUTPUT_ASSEMBLY;
    request->options = arena_printf(arena, "--as-nvrtc=%d.%d", major, minor);
    return NULL;
}

static const struct rtc_native native = {
    .language = JITC_LANGUAGE_CUDA,
    .default_name = "default_program",
    .keeps_directory = true,
    .no_search_option = "no-source-include",
    .prefers_headers = true,
    .idle_option = "pch-dir=*",
    .binary_getter = "nvrtcGetCUBIN",
    .assembly_getter = "nvrtcGetPTX",
    .refusals =
        (const struct rtc_refusal[]){
            { "@(dlto|lto|dlink-time-opt|gen-opt-lto)", "jitc makes no LTO IR" },
            { "optix-ir", "jitc makes no OptiX IR" },
            { "enable-tile", "jitc makes no tile IR" },
            { "@(dc|device-c|@(rdc|relocatable-device-code)?(?true))", REASON_RELOCATABLE },
            { 0 },
        },
    .aim = aim,
};

static const struct rtc_api api = {
    &traits,
    functions,
    option_rules,
    .options_variable = "NVRTC_APPEND_FLAGS",
    .legible_output = "nvrtcGetPTX",
    .native = &native,
    .before_lookup = before_compile,
    .compile = compile,
};

EXPORT adapter_function jitc_nvrtc_call;
uintptr_t jitc_nvrtc_call(struct redirected_library *library, const struct redirected_call *call,
                          const uintptr_t args[MAX_CALL_ARGS])
{
    return rtc_dispatch(&api, library, call, args);
}
