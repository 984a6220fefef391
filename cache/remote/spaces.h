/* Namespaces in the remote store. Users go by name, since one uid can be two people on two
 * machines. */
#pragma once

#include "proto/base/arena.h"

/* Returns the namespace of @uid, or NULL if it has none. Members of @group, which may be empty and
 * is the same in every call, share one for what is not @personal. May set *ret_warning either way.
 * Any thread may call. */
const char *space_of(uint32_t uid, const char *group, bool personal, struct arena *arena,
                     const char **ret_warning);
