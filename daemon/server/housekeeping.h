/* What the daemon does by the clock. While it is in use it watches the toolchain and saves the
 * statistics; when it is not, it gives back memory and then does not wake at all. */
#pragma once

#include "proto/base/base.h"

/* @on_idle_exit runs once no client has been connected for the idle-exit setting. */
void housekeeping_start(void (*on_idle_exit)(void));
void housekeeping_stop(void);

void housekeeping_note_activity(void);
uint64_t housekeeping_uptime_us(void);
