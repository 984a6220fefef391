/* The lease on NAME is the object NAME.lease. It holds two decimal numbers and a space between
 * them: the holder's token, or 0, and a random one, so that each write makes a new ETag. It is
 * never deleted, which would need another permission.
 *
 * Each change is a read, and then a write on condition that the object is still as it was read. A
 * lease has expired when the answer's Date is REMOTE_LEASE_MS past its Last-Modified. Both are the
 * store's, so the clocks of the machines that use it do not matter.
 *
 * A store that ignores the conditions lets machines that ask within a round trip both win. */
#include "cache/remote/http/lease.h"

#include "cache/remote/http/request.h"
#include "cache/remote/wire.h"
#include "proto/base/system.h"
#include "proto/base/text.h"

#include <stdatomic.h>
#include <stdio.h>

#define MAX_WRITES 3

struct lease {
    struct lease_name name;
    uint64_t token; /* as written */
    bool is_live;
    char condition[300]; /* the header for the next write; may be empty */
};

/* The store has refused a conditional write, or does not date its objects. */
static atomic_bool lacks_leases;

static uint64_t holder_of(const struct lease *lease)
{
    return lease->is_live ? lease->token : 0;
}

static bool read_lease(struct link *link, const char *name, struct lease *lease)
{
    *lease = (struct lease){ .name = lease_name_of(name) };
    if (lacks_leases)
        return true;

    struct http_request request = { .name = lease->name.text,
                                    .header = "Cache-Control: no-cache",
                                    .limit = KIB };
    CLEANUP(http_response_free) struct http_response response = { 0 };
    if (!http_perform(link, &request, &response))
        return false;
    if (response.status == HTTP_NOT_FOUND) {
        snprintf(lease->condition, sizeof(lease->condition), "If-None-Match: *");
        return true;
    }

    /* A weak ETag never matches. */
    if (*response.etag && !string_after(response.etag, "W/"))
        snprintf(lease->condition, sizeof(lease->condition), "If-Match: %s", response.etag);
    if (response.body.size > 0)
        text_parse_count(strsep(&(char *){ response.body.data }, " "), UINT64_MAX, &lease->token);
    if (response.date < 0 || response.modified < 0)
        lacks_leases = true;
    /* One that is dated far ahead must not last until then. */
    lease->is_live =
        !lacks_leases && llabs(response.date - response.modified) <= REMOTE_LEASE_MS / 1000;
    return true;
}

enum outcome { WRITTEN, NOT_WRITTEN, FAILED };

static enum outcome write_lease(struct link *link, const struct lease *lease, uint64_t token)
{
    char text[64];
    snprintf(text, sizeof(text), "%llu %llu", (unsigned long long)token,
             (unsigned long long)system_random());
    struct http_request request = { .name = lease->name.text,
                                    .upload = span_of_string(text),
                                    .header = *lease->condition ? lease->condition : NULL };
    CLEANUP(http_response_free) struct http_response response = { 0 };
    if (http_perform(link, &request, &response))
        return WRITTEN;

    switch (response.status) {
    case HTTP_BAD_REQUEST:
    case HTTP_METHOD_NOT_ALLOWED:
    case HTTP_NOT_IMPLEMENTED:
        lacks_leases = true;
        return NOT_WRITTEN;
    case HTTP_NOT_FOUND:
    case HTTP_CONFLICT:
    case HTTP_PRECONDITION_FAILED:
        return NOT_WRITTEN;
    default:
        return FAILED;
    }
}

bool http_lease_holder(struct link *link, const char *name, uint64_t *ret_holder)
{
    struct lease lease;
    if (!read_lease(link, name, &lease))
        return false;
    *ret_holder = holder_of(&lease);
    return true;
}

/* A write whose answer was lost is sent again, and then fails its own condition. So what counts
 * after a refusal is the token that the lease holds. */
bool http_lease_claim(struct link *link, const char *name, uint64_t token, uint64_t *ret_holder)
{
    for (unsigned writes = 0;; writes++) {
        struct lease lease;
        if (!read_lease(link, name, &lease))
            return false;
        uint64_t holder = holder_of(&lease);
        if (lacks_leases || writes == MAX_WRITES || (holder && (holder != token || writes > 0))) {
            *ret_holder = holder;
            return true;
        }

        enum outcome outcome = write_lease(link, &lease, token);
        if (outcome == WRITTEN)
            *ret_holder = token;
        if (outcome != NOT_WRITTEN)
            return outcome == WRITTEN;
    }
}

/* Writes @successor into the lease, if it holds @token. */
static bool hand_on(struct link *link, const char *name, uint64_t token, uint64_t successor)
{
    enum outcome outcome = NOT_WRITTEN;
    for (unsigned writes = 0; outcome == NOT_WRITTEN && writes < MAX_WRITES; writes++) {
        struct lease lease;
        if (!read_lease(link, name, &lease))
            return false;
        if (lease.token != token)
            return true;
        outcome = write_lease(link, &lease, successor);
    }
    return outcome != FAILED;
}

bool http_lease_renew(struct link *link, const char *name, uint64_t token)
{
    return hand_on(link, name, token, token);
}

bool http_lease_release(struct link *link, const char *name, uint64_t token)
{
    return hand_on(link, name, token, 0);
}
