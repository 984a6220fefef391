/* The drop-in for libnvvm. */
#include "client/dropin/rtc/api.h"

static const struct compiler_traits traits = {
    .name = "nvvm",
    .variables = LIST("NVVM", "NV_NVVM", "LIBNVVM", "LLVM_OVERRIDE"),
    .companions = LIST(NULL),
};

static const struct rtc_function functions[] = {
    { "nvvmCreateProgram", RTC_CREATES, "H" },
    { "nvvmDestroyProgram", RTC_DESTROYS, "H" },
    { "nvvmAddModuleToProgram", RTC_ADDS, "hb-t" },
    { "nvvmLazyAddModuleToProgram", RTC_ADDS, "hb-t" },
    { "nvvmVerifyProgram", RTC_PREPARES, "h#o" },
    { "nvvmCompileProgram", RTC_COMPILES, "h#o" },
    { "nvvmGetProgramLog", RTC_GIVES_LOG, NULL },
    { "nvvmGetCompiledResult", RTC_GIVES_CODE, NULL },
    { 0 },
};

static const struct option_rule option_rules[] = {
    { "@(time*|keep|dump*|print*|stats)", OPTION_HAS_EFFECTS },
    { "X*", OPTION_FORWARDS },
    { 0 },
};

static const struct rtc_api api = { &traits, functions, .option_rules = option_rules };

EXPORT adapter_function jitc_nvvm_call;
uintptr_t jitc_nvvm_call(struct redirected_library *library, const struct redirected_call *call,
                         const uintptr_t args[MAX_CALL_ARGS])
{
    return rtc_dispatch(&api, library, call, args);
}
