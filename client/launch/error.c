/* The text behind jitc_launch_error(). */
#include "client/launch/device.h"

#include <stdarg.h>

static __thread char last_error[4096];

int launch_fail(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof(last_error), format, arguments);
    va_end(arguments);
    return code;
}

const char *jitc_launch_error(void)
{
    return last_error;
}
