#include "client/lib/silence.h"

#include "client/lib/connection.h"

#include <poll.h>
#include <stdatomic.h>

/* A process rarely talks to more than one daemon. One beyond these is waited for each time. */
static struct silent_daemon {
    _Atomic uint64_t name; /* a hash of its socket's path; 0 in a free slot */
    _Atomic pid_t prober;  /* the process in which a thread is using the rest, or 0 */
    bool has_pinged;
    struct connection probe;
} silent_daemons[8];

static uint64_t name_of(const char *path)
{
    uint64_t name;
    struct digest digest = digest_of(path, strlen(path));
    memcpy(&name, &digest, sizeof(name));
    return name | 1;
}

static struct silent_daemon *find(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(silent_daemons); i++)
        if (silent_daemons[i].name && silent_daemons[i].name == name_of(path))
            return &silent_daemons[i];
    return NULL;
}

/* Returns whether the daemon has answered or is gone; either way a call will not wait in vain. */
static bool has_ended(struct silent_daemon *daemon, const char *path)
{
    struct channel *channel = &daemon->probe.channel;
    if (daemon->has_pinged && !connection_has_descriptor(&daemon->probe))
        daemon->has_pinged = false;
    if (!daemon->has_pinged) {
        int r = connection_open(&daemon->probe, path);
        if (r < 0)
            return r != -EAGAIN;
        channel_queue(channel, MESSAGE_PING, 0, NULL);
        channel_flush(channel);
        buffer_free(&channel->out);
        daemon->has_pinged = true;
    }

    /* The answer is left unread, so that a forked child with the same socket sees it too. */
    if (poll(&(struct pollfd){ .fd = channel->fd, .events = POLLIN }, 1, 0) <= 0)
        return false;
    closep(&channel->fd);
    daemon->has_pinged = false;
    return true;
}

bool silence_lasts(const char *path)
{
    struct silent_daemon *daemon = find(path);
    if (!daemon)
        return false;

    /* A thread that was probing when the process forked does not exist in the child. */
    pid_t self = getpid();
    if (atomic_exchange(&daemon->prober, self) == self)
        return true;
    bool lasts = daemon->name == name_of(path);
    if (lasts && has_ended(daemon, path)) {
        daemon->name = 0;
        lasts = false;
    }
    daemon->prober = 0;
    return lasts;
}

void silence_begin(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(silent_daemons) && !find(path); i++)
        atomic_compare_exchange_strong(&silent_daemons[i].name, &(uint64_t){ 0 }, name_of(path));
    silence_lasts(path);
}
