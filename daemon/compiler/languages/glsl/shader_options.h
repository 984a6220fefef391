/* glslc's options, as shaderc takes them. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

#include <shaderc/shaderc.h>

extern const struct option_spec shader_options[];

/* The option -x decides, or else the request's language. */
bool shader_options_say_hlsl(const struct compilation *comp);

/* Returns 0, or what compilation_fail() returned. */
int shader_options_apply(struct compilation *comp, bool for_spirv,
                         shaderc_compile_options_t options);

/* Takes the stage from -fshader-stage or the source's name, or leaves it to #pragma shader_stage.
 */
int shader_options_stage(struct compilation *comp, shaderc_shader_kind *ret_stage);
