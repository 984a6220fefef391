/* What the observer, inside a compiler, tells the launcher.
 *
 * The two share a stream socket. A report is a struct report and then its bytes. The observer waits
 * for one byte in answer, so the launcher sees each file before the compiler does. */
#pragma once

#include "proto/base/base.h"

#include <sys/socket.h>

#define OBSERVER_FILE "libjitc-observer.so"

/* Holds the number of the observer's end of the socket. */
#define OBSERVER_VARIABLE "JITC_OBSERVER_FD"

enum report_kind {
    REPORT_PATH,     /* a path, and in @access its enum access_kind */
    REPORT_VARIABLE, /* a variable's name */
    REPORT_CLOCK,
    REPORT_OUTPUT,   /* the path of a file that the compiler thinks it has created */
    REPORT_CONTENTS, /* at the end, what it wrote to each of those in turn */
    REPORT_END,      /* nothing has escaped the observer */
    REPORT_BLIND,    /* something may escape it */
};

struct report {
    uint32_t kind; /* enum report_kind */
    uint32_t access;
    uint64_t size;
};

/* Returns whether all of @size bytes came. */
static inline bool report_receive(int fd, void *data, size_t size)
{
    for (ssize_t got; size > 0; data = (char *)data + got, size -= (size_t)got)
        if ((got = TEMP_FAILURE_RETRY(recv(fd, data, size, 0))) <= 0)
            return false;
    return true;
}
