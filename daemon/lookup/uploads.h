/* Entries on their way to the remote. Those that its queue has no room for, or that a failure cuts
 * off, are remembered by their keys and read from the store when their turn comes. */
#pragma once

#include "daemon/remote/remote.h"
#include "daemon/user.h"

enum upload_kind {
    UPLOAD_STORED,   /* the store has it */
    UPLOAD_UNSTORED, /* so it goes now or never */
    UPLOAD_HINT,     /* likewise, and nobody is told if it is lost */
};

/* Does nothing without a remote that takes uploads. */
void uploads_add(const struct remote_upload *upload, enum upload_kind kind);

/* Marks the uploads that are added from now on. */
uint64_t uploads_mark(void);

/* Set the first five members, and leave the rest zero. */
struct upload_watch {
    uint32_t uid;      /* may be UID_ALL */
    uint64_t since;    /* a mark, or 0 for all that are pending */
    uint64_t deadline; /* a time of now_us() */
    bool takes_untold; /* it counts all the user's failures since the last such watch */
    void (*on_done)(struct upload_watch *watch);

    struct uploads_message tally; /* its text lasts until @on_done returns */
    uint64_t until;
    struct upload_watch *prev, *next;
};

/* Waits for the uploads that are pending now, but not for a remote that has been down for some
 * seconds. */
void uploads_watch(struct upload_watch *watch);

/* Whether some are pending, and the remote is taking them. */
bool uploads_are_moving(void);

/* How many entries have been given up. */
uint64_t uploads_lost(void);

/* Gives up those that are left, once the remote is closed and the loop has ended. */
void uploads_close(void);
