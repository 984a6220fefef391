#include "proto/base/log.h"

#include "proto/base/text.h"

#include <stdarg.h>
#include <stdio.h>

static int shown_priority = LOG_INFO;
static bool to_journal;

void log_init(int max_priority)
{
    shown_priority = max_priority;
    to_journal = getenv("JOURNAL_STREAM") && !isatty(STDERR_FILENO);
}

void log_message(int priority, const char *format, ...)
{
    if (priority > shown_priority)
        return;

    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);

    CLEANUP(buffer_free) struct buffer line = { 0 };
    if (to_journal)
        buffer_printf(&line, "<%d>", priority);
    else
        buffer_printf(&line, "%s: ", program_invocation_short_name);
    text_add_printable(&line, span_of_string(text), false);
    buffer_add(&line, "\n", 1);
    fputs(buffer_string(&line), stderr);
}
