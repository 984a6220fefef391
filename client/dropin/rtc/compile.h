/* The calls that take time, through the cache. Each is a build, whose key covers all the calls that
 * the program has had. So an input that the compiler refuses is refused by the call that gives it.
 */
#pragma once

#include "client/dropin/rtc/program.h"

#define REASON_FILE_CHANGED "a file changed during the build, or could not be read"

/* Identifies @program's compiler, the first time. Returns NULL if it cannot. */
struct compiler *rtc_identify(const struct rtc_program *program);

/* Serves or makes @program's last call, which came with @args. Returns the compiler's status. */
int rtc_build(struct rtc_program *program, const uintptr_t *args);

/* Gives the real program the calls that were served from the cache, up to @end or else all. */
void rtc_catch_up(struct rtc_program *program, const struct rtc_call *end);
