/* GPUs clamp a float that does not fit an integer. To LLVM the result is poison, and once it knows
 * the operand it deletes the code that depends on it. */
#pragma once

#include "daemon/compiler/ir/module.h"

/* Without this, clang makes poison of a constant before there is any IR. */
#define CASTS_CLANG_ARG "-fno-strict-float-cast-overflow"

/* Before the optimizer: makes every such conversion clamp, and give 0 for a NaN. */
void casts_saturate(LLVMModuleRef module);

/* After the optimizer: makes the conversions to integers of 32 up to @widest bits plain again. The
 * hardware clamps those by itself, where LLVM would add instructions. */
void casts_leave_to_hardware(LLVMModuleRef module, unsigned widest);
