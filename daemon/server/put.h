/* Entries that a client supplies, which are that user's alone: a driver's blob, or an import. A
 * driver can also remove its blobs. */
#pragma once

#include "daemon/client.h"

void put_take(struct client *client, uint32_t id, union message *message);
void put_take_import(struct client *client, uint32_t id, union message *message);
void put_take_removal(struct client *client, uint32_t id, union message *message);
void put_take_replacement(struct client *client, uint32_t id, union message *message);
