/* Turns a lowered module into the output that the request asks for. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

int codegen_run(struct compilation *comp, LLVMModuleRef module, struct buffer *out);
