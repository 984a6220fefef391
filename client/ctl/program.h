/* A program's metadata as tables, for compile and inspect. */
#pragma once

#include "client/include/jitc.h"

/* Prints each part that @program has, after an empty line. Hidden arguments only if @in_full. */
void program_print(const jitc_program *program, bool in_full);
