/* Which node of a Redis cluster has which keys, as far as this process has learned. Any thread may
 * call. Whatever is wrong here costs a redirection and no more. */
#pragma once

#include "cache/remote/redis/address.h"

#include <hiredis/hiredis.h>

unsigned slots_of_key(const char *key);

/* Leaves *address alone if the slot's node is not known, as with a server that is no cluster. */
void slots_find(unsigned slot, struct redis_address *address);

void slots_assign(unsigned slot, const struct redis_address *address);

/* Takes what @teller has replied to CLUSTER SLOTS, which is not trusted. */
void slots_learn(const redisReply *reply, const struct redis_address *teller);

/* Gives the slots of a node that cannot be reached to any other, which will say where they are now.
 * Returns false if no other is known. */
bool slots_avoid(const struct redis_address *address);
