/* NVRTC's -pch. A compile with it may take its headers from an earlier one of the process, without
 * a look at them. So it depends on all the files that those compiles read. */
#pragma once

#include "client/dropin/rtc/api.h"

/* Takes the arguments of nvrtcCompileProgram(), which need not be valid. */
bool pch_is_asked_for(int count, const char *const *options);

/* Makes a real compile, as rtc_api.compile does. */
int pch_compile(any_function *real, const uintptr_t *args, struct watch *watch);
