/* A client's settings, its log, and the structs that its caller passes in. */
#pragma once

#include "client/lib/error.h"

#include <stdatomic.h>

#define CLIENT_IDLE_QUEUES 32

struct jitc_client {
    char *socket;       /* the one that was named, or NULL to look for one */
    char *first_socket; /* where jitc_open() found the daemon */
    bool autostart;
    bool in_summary; /* its calls are reported to `jitcctl run --summary` */
    jitc_log_function *log;
    void *log_context;
    bool (*keep_waiting)(void *context);
    void *wait_context;

    /* pool.c takes and returns these by atomic exchange, so a fork leaves no lock held. */
    _Atomic(jitc_queue *) idle[CLIENT_IDLE_QUEUES];
};

/* What JITC_DISABLE and JITC_AUTOSTART say. */
bool client_is_disabled(void);
bool client_may_autostart(void);

PRINTF_LIKE(3)
void client_log(const jitc_client *client, enum jitc_log_level level, const char *format, ...);

/* Copies a struct that starts with its size into one of our own size, where members that the
 * caller's header lacked are zero. Returns -EINVAL if it sets members that this library lacks. */
int client_copy_sized(void *ours, size_t our_size, const void *theirs);
