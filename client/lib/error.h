/* The text behind jitc_last_error(). */
#pragma once

#include "client/include/jitc.h"
#include "proto/base/base.h"

#define ERROR_TEXT_BYTES 1024

/* Sets the calling thread's text and returns @code. */
PRINTF_LIKE(2) int error_set(int code, const char *format, ...);

/* The same with the code's own text, for a failure with no more to say. Passes 0 through. */
static inline int error_plain(int code)
{
    if (code < 0)
        error_set(code, "%s", jitc_strerror(code));
    return code;
}
