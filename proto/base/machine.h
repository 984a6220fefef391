/* What tells one kind of machine from another, for the keys of code that jitc did not compile. */
#pragma once

#include "proto/base/buffer.h"

/* Adds a line for the architecture, and for each fact of @parts (enum jitc_machine_part) that the
 * kernel tells. It loads no driver and starts no process. */
void machine_describe(uint32_t parts, struct buffer *lines);

/* A line that repeats the last is left out, so that the number of equal GPUs does not count. */
void machine_add_line(struct buffer *lines, const char *line);
