/* nvrtcCompileProgram() through the cache. */
#pragma once

#include "client/dropin/rtc/program.h"

#define NVRTC_DRIVER_NAME "nvrtc"

/* Identifies @library, the first time. Returns NULL if it cannot. */
struct compiler *nvrtc_identify(struct redirected_library *library);

/* Serves or compiles @program, which has its options. Returns NVRTC's status. */
int nvrtc_compile_cached(struct rtc_program *program);
