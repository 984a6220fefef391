/* Namespaces in the remote store. Users go by name, since one uid can be two people on two
 * machines. */
#pragma once

#include "cache/remote/settings.h"
#include "proto/base/arena.h"

/* Returns the namespace of @uid, or NULL if it has none. @settings are the same in every call.
 * Members of their group share one for what is not @personal. May set *ret_warning either way. Any
 * thread may call. */
const char *space_of(uint32_t uid, const struct remote_settings *settings, bool personal,
                     struct arena *arena, const char **ret_warning);
