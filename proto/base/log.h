/* The service's log. Each message is one line on standard error, with its priority if that goes to
 * the journal. Users' text cannot forge a line. The client library must not use this. */
#pragma once

#include "proto/base/base.h"

#include <syslog.h>

/* Until this is called, messages up to LOG_INFO are shown. */
void log_init(int max_priority);

/* Any thread may call. */
PRINTF_LIKE(2) void log_message(int priority, const char *format, ...);

#define log_error(...) log_message(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_message(LOG_DEBUG, __VA_ARGS__)
