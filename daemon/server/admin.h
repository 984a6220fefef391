/* What jitcctl asks about the cache and the service. Root may ask about any user. */
#pragma once

#include "daemon/client.h"

/* Returns -EBADMSG if @frame is nothing that a client may send. */
int admin_take(struct client *client, struct frame *frame, const union message *message);

/* Answers those who asked while the toolchain's identity was not known. */
void admin_toolchain_settled(void);
