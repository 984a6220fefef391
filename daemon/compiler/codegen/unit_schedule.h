/* The order in which a program's units are cut out, looked up and compiled, on the compilation's
 * threads.
 */
#pragma once

#include "daemon/compiler/codegen/split.h"
#include "daemon/compiler/codegen/unit.h"

/* Fills in @units, which are zero and as many as @split has. */
void unit_schedule_run(struct compilation *comp, const struct split *split, struct unit *units);
