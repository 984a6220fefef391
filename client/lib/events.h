/* What `jitcctl run --summary` is told. Each event is a line in a file: one of the letters below, a
 * space, and a text. Every build gives one of the first three events. */
#pragma once

#include "proto/base/base.h"

/* Names the file for the lines. */
#define SUMMARY_VARIABLE "JITC_SUMMARY"

enum build_event {
    EVENT_HIT = 'h',    /* the text is the microseconds saved, and perhaps a space and a driver */
    EVENT_MISS = 'm',   /* likewise, with 0 for the time; or there is no text */
    EVENT_PASSED = 'p', /* the text is the reason, as it is from EVENT_DECLINED on */

    EVENT_RETRACTED = 'r', /* takes back the hit with the same text; a hit or a miss follows */
    EVENT_DECLINED = 'd',  /* jitc could not compile a program, and left it to the driver */
    EVENT_UNUSED = 'f',    /* a miss had fetched a result, and could not use it */
    EVENT_UNSTORED = 'u',  /* a miss could not be stored */
    EVENT_UNREACHED = 'n', /* a compiler was loaded, and its calls did not come to jitc */
};

/* Whether this process runs under --summary. */
bool events_are_wanted(void);

/* Adds a line if events are wanted. Any thread may call. */
PRINTF_LIKE(2) void event_add(enum build_event event, const char *format, ...);
