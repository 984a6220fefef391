#include "client/dropin/core/service.h"

#include "client/lib/call.h"

#include <stdatomic.h>

#define RETRY_US (10 * US_PER_S)
#define RETRY_AFTER_TIMEOUT_US (3600 * US_PER_S)

static jitc_client *_Atomic client;
static _Atomic uint64_t resting_until_us;

jitc_client *service_client(void)
{
    if (now_us() < resting_until_us)
        return NULL;
    if (client)
        return client;

    /* A fork could leave a lock taken, so there is none. If two threads connect at once, the second
     * closes its connection again. */
    jitc_client *opened;
    jitc_client *none = NULL;
    if (jitc_open(NULL, &opened) < 0) {
        resting_until_us = now_us() + RETRY_US;
        return client;
    }
    client_leave_summary(opened);
    if (!atomic_compare_exchange_strong(&client, &none, opened))
        jitc_close(opened);
    return client;
}

void service_note_failure(int code)
{
    if (code == -ETIMEDOUT)
        resting_until_us = now_us() + RETRY_AFTER_TIMEOUT_US;
    else if (code == JITC_ERROR_UNAVAILABLE)
        resting_until_us = now_us() + RETRY_US;
}

void service_report(enum build_event event, const char *driver, const char *reason)
{
    event_add(event, "%s", reason);
    jitc_client *connected = service_client();
    if (connected)
        jitc_count_bypass(connected, driver, reason);
}
