/* A connection to the daemon: checking its owner, and noticing a fork or a reused descriptor. */
#pragma once

#include "client/lib/error.h"
#include "proto/wire/channel.h"
#include "proto/wire/socket.h"

#include <sys/types.h>

struct connection {
    struct channel channel;     /* its descriptor is -1 when not connected */
    struct sockaddr_un address; /* of the daemon; it stays after the connection is closed */
    pid_t pid;
    dev_t device;
    ino_t inode;
};

/* Connects to @path without waiting. Returns 0, or a negated errno value with the reason in the
 * thread's error text; -EAGAIN means that the daemon's backlog is full. */
int connection_open(struct connection *connection, const char *path);

/* False if the application has closed or reused the descriptor. */
bool connection_has_descriptor(const struct connection *connection);

/* The same, and false in the child of a fork too. */
bool connection_is_usable(const struct connection *connection);

/* Leaves the descriptor alone if it is no longer the one that was opened. */
void connection_close(struct connection *connection);
