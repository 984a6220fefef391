/* Compiles a SPIR-V module, which is the request's source or comes from a shader language. The
 * first two calls apply the request's specialization constants, describe the entry points in
 * comp->program, and return as a front end's hooks do. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

enum spirv_origin {
    SPIRV_FROM_CLIENT,
    SPIRV_FROM_GLSL,
    SPIRV_FROM_HLSL,
};

int spirv_to_llvm(struct compilation *comp, struct span binary, enum spirv_origin origin,
                  LLVMModuleRef *ret_module);

/* Adds the module to @out. Only a client's module is validated for this. */
int spirv_to_spirv(struct compilation *comp, struct span binary, enum spirv_origin origin,
                   struct buffer *out);

/* Replaces the module in @binary with its text. */
int spirv_disassemble(struct compilation *comp, struct buffer *binary);
const char *spirv_tools_version(void);

/* Whether SPIRV-Tools, and so the shaderc that is built on them, know a name such as "vulkan1.4".
 */
bool spirv_tools_know_environment(const char *name);
