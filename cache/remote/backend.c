#include "cache/remote/backend.h"

#include "cache/remote/wire.h"

#include <stdarg.h>
#include <stdio.h>

#define PROGRESS_BYTES (64 * KIB)

/* No request reads more than two objects. Bytes past that do not count as progress, so that an
 * endless reply still runs into its deadline. */
#define MAX_RECEIVED_BYTES (2 * REMOTE_OBJECT_BYTES)

bool link_fail(struct link *link, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(link->error, sizeof(link->error), format, arguments);
    va_end(arguments);
    return false;
}

void link_receive(struct link *link, size_t bytes)
{
    uint64_t steps = link->received / PROGRESS_BYTES;
    link->received += bytes;
    if (link->received / PROGRESS_BYTES > steps && link->received <= MAX_RECEIVED_BYTES)
        link->on_progress(link->id);
}
