#include "client/lib/events.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

bool events_are_wanted(void)
{
    return secure_getenv(SUMMARY_VARIABLE);
}

void event_add(enum build_event event, const char *format, ...)
{
    const char *path = secure_getenv(SUMMARY_VARIABLE);
    CLEANUP(closep) int fd = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY) : -1;
    if (fd < 0)
        return;

    char text[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    for (char *line_break = text; (line_break = strchr(line_break, '\n'));)
        *line_break = ' ';

    /* The line goes out in one write, so that the lines of many processes do not mix. */
    dprintf(fd, "%c %s\n", event, text);
}
