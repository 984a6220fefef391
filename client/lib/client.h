/* A client: its settings, and the idle connections that its threads share. */
#pragma once

#include "client/lib/error.h"

#include <stdatomic.h>

#define CLIENT_IDLE_QUEUES 32

struct jitc_client {
    char *socket;       /* the one that was named, or NULL to look for one */
    char *first_socket; /* where jitc_open() found the daemon */
    bool autostart;
    jitc_log_function *log;
    void *log_context;

    /* Taken and put back by exchange. There is no lock that a fork could leave held. */
    _Atomic(jitc_queue *) idle[CLIENT_IDLE_QUEUES];
};

/* Whether JITC_DISABLE turns jitc off. */
bool client_is_disabled(void);

/* Lends the calling thread a queue with nothing under way, or returns NULL if memory is short. */
jitc_queue *client_borrow(jitc_client *client);
void client_return(jitc_queue *queue);
DEFINE_CLEANUP(jitc_queue *, client_return)

PRINTF_LIKE(3)
void client_log(const jitc_client *client, enum jitc_log_level level, const char *format, ...);

/* Copies a struct that starts with its size into one of our own size, where members that the
 * caller's header lacked are zero. Returns -EINVAL if it sets members that this library lacks. */
int client_copy_sized(void *ours, size_t our_size, const void *theirs);
