/* Entries that a client supplies: a driver's blob, or an import. They are that user's alone. */
#pragma once

#include "daemon/client.h"

void put_take(struct client *client, uint32_t id, union message *message);
void put_take_import(struct client *client, uint32_t id, union message *message);
