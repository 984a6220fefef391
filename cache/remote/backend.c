#include "cache/remote/backend.h"

#include <stdarg.h>
#include <stdio.h>

bool link_fail(struct link *link, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(link->error, sizeof(link->error), format, arguments);
    va_end(arguments);
    return false;
}
