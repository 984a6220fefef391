/* The processes that store OpenCL builds in the background. These functions see those of this user,
 * and inside a group only those that were started in it. */
#pragma once

#include "proto/wire/channel.h"

/* Puts this process, and all that it starts from now on, in a new group inside the present one. */
void helpers_start_group(void);

bool helpers_exist(void);

/* Has them finish the work that they have, at normal priority, and waits for that. Returns false
 * if @deadline has passed first. */
bool helpers_wait(uint64_t deadline);
