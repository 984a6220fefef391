/* The drop-in for nvJitLink. It compiles PTX in the call that adds it, and LTO IR in the last. */
#include "client/dropin/rtc/api.h"

#define NVJITLINK_INPUT_CUBIN 1
#define NVJITLINK_INPUT_LTOIR 3

static const struct compiler_traits traits = {
    .name = "nvjitlink",
    .variables = LIST("NVJITLINK", "NVLINK", "NVVM", "NV_NVVM", "LIBNVVM", "LLVM_OVERRIDE"),
    .companions = LIST(NULL),
};

static const struct rtc_function functions[] = {
    { "nvJitLinkCreate", RTC_CREATES, "H#o" },
    { "nvJitLinkDestroy", RTC_DESTROYS, "H" },
    { "nvJitLinkAddData", RTC_PREPARES, "hib-t" },
    { "nvJitLinkAddFile", RTC_PREPARES, "hif" },
    { "nvJitLinkComplete", RTC_COMPILES, "h" },
    { "nvJitLinkGetErrorLog", RTC_GIVES_LOG, NULL },
    { "nvJitLinkGetInfoLog", RTC_GIVES_LOG, NULL },
    { "nvJitLinkGetLinkedCubin", RTC_GIVES_CODE, NULL },
    { "nvJitLinkGetLinkedPtx", RTC_GIVES_CODE, NULL },
    { "nvJitLinkGetLinkedLTOIR", RTC_GIVES_CODE, NULL },
    { 0 },
};

static const struct option_rule option_rules[] = {
    { "@(g|device-debug|lineinfo|generate-line-info)", OPTION_USES_DIRECTORY },
    { "@(time|fdevice-time-trace|keep|dump*)", OPTION_HAS_EFFECTS },
    { "X*", OPTION_FORWARDS },
    { 0 },
};

static bool only_adds(const uintptr_t *args)
{
    return (int)args[1] == NVJITLINK_INPUT_CUBIN || (int)args[1] == NVJITLINK_INPUT_LTOIR;
}

static const struct rtc_api api = {
    &traits, functions, option_rules, .data_function = "nvJitLinkAddData", .only_adds = only_adds,
};

EXPORT adapter_function jitc_nvjitlink_call;
uintptr_t jitc_nvjitlink_call(struct redirected_library *library,
                              const struct redirected_call *call,
                              const uintptr_t args[MAX_CALL_ARGS])
{
    return rtc_dispatch(&api, library, call, args);
}
