/* The requests of wire.h, carried out on a remote store. */
#pragma once

#include "cache/remote/backend.h"
#include "cache/remote/wire.h"

/* Blocks. What the reply points to lives in @arena. */
struct remote_reply tier_serve(struct link *link, enum remote_message type,
                               const struct remote_request *request, struct arena *arena);
