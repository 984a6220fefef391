/* glslang's resource limits, as pairs of words such as "MaxDrawBuffers 4". Both functions return 0,
 * or what compilation_fail() returned. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

#include <shaderc/shaderc.h>

int shader_limits_set(struct compilation *comp, shaderc_compile_options_t options,
                      const char *settings);

/* The file is the client's, and is tracked as an include is. */
int shader_limits_read(struct compilation *comp, shaderc_compile_options_t options,
                       const char *path);
