/* glslc's options, as shaderc takes them. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

#include <shaderc/shaderc.h>

extern const struct option_spec shader_options[];

/* Returns 0, or what job_fail() returned. */
int shader_options_apply(struct job *job, bool for_spirv, shaderc_compile_options_t options);

/* From -fshader-stage, else from the source's name, else left to a #pragma shader_stage. */
int shader_options_stage(struct job *job, shaderc_shader_kind *ret_stage);
