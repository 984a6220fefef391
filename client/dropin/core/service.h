/* A drop-in's one connection to the daemon, and its reports. Any thread may call. */
#pragma once

#include "client/dropin/core/reasons.h"
#include "client/dropin/core/settings.h"
#include "client/include/jitc.h"

/* Connects at first use. Returns NULL while there is no daemon to be had. */
jitc_client *service_client(void);

/* Takes note of a call's failure, so that a daemon that hangs delays one build and not each. */
void service_note_failure(int code);

/* Gives the reason of @event to the summary and to `jitcctl stats`. */
void service_report(enum build_event event, const char *driver, const char *reason);
