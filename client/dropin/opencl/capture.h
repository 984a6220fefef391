/* Taking the snapshot of a program that the driver has built.
 *
 * To give a binary, PoCL compiles kernels that may never be launched, and can crash on them. It
 * reads its cache directory, and reports success with a broken binary if that is gone. And the
 * program then acts as one made from a binary. So for such a driver a child process asks, and
 * tries the binary out. */
#pragma once

#include "client/dropin/opencl/program.h"

/* Fills in the snapshot of @build, which was done on @handle. Returns NULL, or why it could not. */
const char *capture_snapshot(cl_program handle, struct build *build);

/* Marks the rest of a scope as one that compiles. A child that was started meanwhile would find the
 * compiler's lock taken for ever, so builds and children take turns. */
bool capture_enter_compiler(void);
void capture_leave_compiler(const bool *entered);
#define INSIDE_COMPILER                                                                            \
    CLEANUP(capture_leave_compiler) UNUSED const bool inside_compiler = capture_enter_compiler()
