/* Which compiler is installed. Workers say so when they start; from then on the daemon watches the
 * stamps of the files that they named. The last answer is kept in the store, so that a daemon can
 * serve hits without loading LLVM anywhere. */
#pragma once

#include "cache/store/store.h"
#include "daemon/wait_list.h"
#include "proto/wire/messages.h"

struct toolchain_handlers {
    void (*start_worker)(void);          /* one must start, to say what is installed */
    void (*on_checked)(bool is_current); /* whether the identities are known to hold just now */
    void (*on_changed)(void);            /* the identities are new */
    void (*on_settled)(void); /* they are known again, or it is known that there are none */
};

void toolchain_open(const struct toolchain_handlers *handlers);
void toolchain_close(void);

/* Looks at the files now. toolchain_await() does so if that was not done lately. */
void toolchain_check(void);
/* Looks at the few files that can change a running worker; it has its own copy of the rest. */
void toolchain_check_mapped(void);

/* While a worker is starting to say what is installed, makes @waiter wait, and returns true. */
bool toolchain_await(struct waiter *waiter);

/* Whether a compiler is known to be there. */
bool toolchain_is_known(void);

/* Changes whenever the files do. A worker of an earlier generation is out of date. */
unsigned toolchain_generation(void);

struct identities toolchain_identities(void);

/* Whether an entry with this identity may be served. A blob's, which is zero, always may. */
bool toolchain_accepts(const struct digest *identity);

const struct toolchain *toolchain_description(void);

/* Says why no worker can start, so that only what is cached can be served. Otherwise NULL. */
const char *toolchain_complaint(void);

/* Whether the complaint is only that this installation comes without a worker. */
bool toolchain_is_left_out(void);

/* Takes a worker's greeting. Returns false if the files have changed since it read them. */
bool toolchain_announce(const struct toolchain *toolchain, uint64_t worker_started_us);

enum start_failure {
    START_UNLUCKY, /* another try may work */
    START_BROKEN,
    START_NOT_INSTALLED,
    START_LEFT_OUT, /* this installation has no worker, which is no fault */
};

/* A worker did not get as far as its greeting. */
void toolchain_start_failed(const char *text, enum start_failure cause);
