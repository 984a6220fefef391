#include "client/lib/error.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>

#define UNKNOWN_ERROR "Unknown error"

static _Thread_local char last_error[ERROR_TEXT_BYTES];

int error_set(int code, const char *format, ...)
{
    /* An argument may be the last text itself. */
    char text[ERROR_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    memcpy(last_error, text, strlen(text) + 1);
    return code;
}

const char *jitc_last_error(void)
{
    return last_error;
}

/* The text is in English and lasts, which for a number that glibc does not know it would not. */
static const char *describe_errno(int number)
{
    locale_t english = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!english)
        return UNKNOWN_ERROR;
    const char *text = strerror_l(number, english);
    freelocale(english);
    return string_after(text, UNKNOWN_ERROR) ? UNKNOWN_ERROR : text;
}

const char *jitc_strerror(int code)
{
    switch (code) {
    case JITC_ERROR_REJECTED:
        return "The source was rejected";
    case JITC_ERROR_OPTION:
        return "Wrong option, target or language";
    case JITC_ERROR_UNAVAILABLE:
        return "The jitc daemon cannot be reached";
    case JITC_ERROR_VERSION:
        return "The jitc daemon speaks another protocol version";
    case JITC_ERROR_PROTOCOL:
        return "Malformed message";
    case JITC_ERROR_LIMIT:
        return "A limit was reached";
    case JITC_ERROR_CRASHED:
        return "The compiler crashed";
    case JITC_ERROR_HUNG:
        return "The compile ran past its time limit";
    case JITC_ERROR_MEMORY:
        return "The compile ran past its memory limit";
    case JITC_ERROR_TOOLCHAIN:
        return "A part of the toolchain is not installed";
    default:
        return code <= 0 && code > INT32_MIN ? describe_errno(-code) : UNKNOWN_ERROR;
    }
}
