/* After a toolchain change, compiles the most recently used entries again from their stored inputs,
 * one at a time and only while no client has a job. */
#pragma once

#include "proto/base/base.h"

/* Starts over for the present toolchain, unless that has been done before. @on_progress
 * runs after each entry. */
void rebuild_start(void (*on_progress)(void));
void rebuild_stop(void);
bool rebuild_is_pending(void);
