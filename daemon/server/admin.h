/* What jitcctl asks about the toolchain and the entries. */
#pragma once

#include "daemon/server/question.h"

extern const struct question_kind admin_toolchain, admin_list, admin_purge, admin_verify;
