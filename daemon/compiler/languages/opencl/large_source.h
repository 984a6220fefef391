#pragma once

#include "daemon/compiler/languages/clang/clang.h"

/* Gives what clang_run() does, and sooner if the source is mostly functions that it does not
 * call, as one that includes a large library is. */
int large_source_run(struct compilation *comp, const struct clang_args *args,
                     const struct bridge_clang_input *input, struct bridge_clang_output *output);
