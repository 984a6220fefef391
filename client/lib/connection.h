/* A connection to the daemon: finding its socket, checking its owner, and noticing a fork. */
#pragma once

#include "client/lib/client.h"
#include "proto/wire/channel.h"

#include <sys/types.h>

struct connection {
    struct channel channel; /* its descriptor is -1 when not connected */
    pid_t pid;
    dev_t device;
    ino_t inode;
};

/* Connects, starting a daemon if the client may. @ret_path may be NULL; the caller frees it. */
int connection_open(struct connection *connection, const jitc_client *client, char **ret_path);

/* False in the child of a fork, and if the application has closed or reused the descriptor. */
bool connection_is_usable(const struct connection *connection);

/* Leaves the descriptor alone if it is no longer the one that was opened. */
void connection_close(struct connection *connection);
