/* The drop-in for NVRTC. */
#include "client/dropin/rtc/clock.h"
#include "client/dropin/rtc/pch.h"
#include "client/dropin/rtc/program.h"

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
    const char *const *options = (const char *const *)program->last->args[2];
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

static const struct rtc_api api = {
    &traits,
    functions,
    option_rules,
    .options_variable = "NVRTC_APPEND_FLAGS",
    .legible_output = "nvrtcGetPTX",
    .before_lookup = before_compile,
    .compile = compile,
};

EXPORT adapter_function jitc_nvrtc_call;
uintptr_t jitc_nvrtc_call(struct redirected_library *library, const struct redirected_call *call,
                          const uintptr_t args[MAX_CALL_ARGS])
{
    return rtc_dispatch(&api, library, call, args);
}
