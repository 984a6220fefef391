/* The launcher's reasons for passing a build through that more than one file gives. */
#pragma once

#include "client/dropin/core/reasons.h"

#define REASON_STDIN "the compiler reads standard input"
#define REASON_UNWATCHABLE "the compiler cannot be observed"
