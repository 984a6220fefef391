/* How a built program is stored.
 *
 * Most drivers just hand over its binary. To give one, PoCL compiles kernels that may never be
 * launched, and can crash on them. It reads its cache directory, and reports success with a broken
 * binary if that is gone. And the program then acts as one made from a binary. So for such a driver
 * a helper program repeats the build, which the driver's own cache makes cheap, asks for the binary
 * and tries it out. A compiled object needs no helper: PoCL compiles nothing for its binary, and
 * forgets that at the next compile.
 *
 * The binary holds the code for a launch only once that launch has been. So the helper starts when
 * the program is released or built again, or the process ends. It then takes the lease, and works
 * at idle priority until someone waits for that. If the result is needed during the build call, the
 * helper works at normal priority while that call keeps its own lease. */
#pragma once

#include "client/dropin/opencl/program.h"

/* Takes over @build, which the driver has just done for the locked @program and which holds the
 * lease. Counts the miss, and stores it now or later. */
void deferred_store(struct program *program, struct build *build);
