/* glslc's options, as shaderc takes them. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

#include <shaderc/shaderc.h>

extern const struct option_spec shader_options[];

/* By -x, or else by the request's language. */
bool shader_options_say_hlsl(const struct compilation *comp);

/* Returns 0, or what compilation_fail() returned. */
int shader_options_apply(struct compilation *comp, bool for_spirv,
                         shaderc_compile_options_t options);

/* From -fshader-stage, else from the source's name, else left to a #pragma shader_stage. */
int shader_options_stage(struct compilation *comp, shaderc_shader_kind *ret_stage);
