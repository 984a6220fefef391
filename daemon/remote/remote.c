/* Tickets: fetching, waiting for another machine's compile, and holding the lease for our own. */
#include "daemon/remote/remote.h"

#include "daemon/loop.h"
#include "daemon/remote/calls.h"
#include "daemon/remote/lease_quota.h"
#include "proto/base/log.h"
#include "proto/base/system.h"
#include "proto/limits.h"

#include <sys/param.h>

#define FIRST_POLL_US (20 * US_PER_MS)
/* S3 takes 5,500 reads a second of one prefix, and 1,000 machines may wait for the same lease. */
#define FIRST_HTTP_POLL_US (200 * US_PER_MS)
#define LAST_POLL_US US_PER_S

/* A result that cannot be cached, or that differs on each machine, would have the whole cluster
 * compile in single file. So a ticket waits for one holder and one successor, and no more. */
#define MAX_HOLDERS 2

/* A lease gives back its turn after this long. Otherwise a few stalled compiles would hold up all
 * the others of their user. */
#define LONGEST_TURN_US (15 * US_PER_S)

struct remote_ticket {
    struct remote_request request;
    remote_callback *callback;
    void *context;

    struct call *call; /* a fetch or a renewal */
    uv_timer_t timer;  /* for the next of them */
    struct turn turn;
    uint64_t token; /* 0 if it takes no lease; in the request only with a turn or the lease */
    uint64_t since; /* when it took the lease, or first found it taken */
    uint64_t last_holder;
    unsigned holders;
    bool holds_lease;

    struct digest seen[2 * LIMIT_VARIANTS];
    struct identities toolchains;
};

static struct remote_options options;
static bool is_open;

int remote_open(const struct remote_options *given)
{
    if (string_is_empty(given->settings.url))
        return 0;
    const char *problem = remote_settings_problem(&given->settings);
    if (!problem && string_is_empty(given->settings.secret_file) &&
        string_is_empty(given->socket) && !getenv("CREDENTIALS_DIRECTORY"))
        problem = "a remote needs remote-secret-file, or JITC_REMOTE_SECRET_FILE, to authenticate "
                  "its entries";
    if (problem) {
        log_error("%s", problem);
        return -EINVAL;
    }
    options = *given;
    is_open = true;
    calls_open(&options);
    return 0;
}

void remote_close(void)
{
    if (is_open)
        calls_close();
    is_open = false;
}

bool remote_is_open(void)
{
    return is_open;
}

bool remote_takes_uploads(void)
{
    return is_open && !options.settings.read_only;
}

bool remote_wants_uploads(void)
{
    return is_open && calls_want_uploads();
}

bool remote_is_fetching(void)
{
    return calls_are_fetching();
}

const char *remote_failure(void)
{
    return calls_failure();
}

uint64_t remote_outage_us(void)
{
    return calls_outage_us();
}

bool remote_finding(uint64_t lost_uploads, struct arena *arena, struct finding *ret_finding)
{
    if (is_open)
        *ret_finding = calls_finding(lost_uploads, arena);
    return is_open;
}

static bool start_call(struct remote_ticket *ticket, enum remote_message type,
                       void (*on_done)(struct call *call, const struct remote_reply *reply))
{
    ticket->call = calls_submit(type, &ticket->request);
    if (ticket->call) {
        ticket->call->on_done = on_done;
        ticket->call->owner = ticket;
    }
    return ticket->call;
}

static void stop_calling(struct remote_ticket *ticket)
{
    loop_stop_timer(&ticket->timer);
    turn_end(&ticket->turn);
    if (ticket->call)
        calls_abandon(MOVE(ticket->call));
}

static void on_renewed(struct call *call, UNUSED const struct remote_reply *reply)
{
    struct remote_ticket *ticket = call->owner;
    if (ticket)
        ticket->call = NULL;
}

static void renew(uv_timer_t *timer)
{
    struct remote_ticket *ticket = CONTAINER_OF(timer, struct remote_ticket, timer);
    if (now_us() - ticket->since > LONGEST_TURN_US)
        turn_end(&ticket->turn);
    if (!ticket->call)
        start_call(ticket, REMOTE_RENEW, on_renewed);
}

static void yield(struct remote_ticket *ticket, const struct entry_list *found)
{
    ticket->request.awaited = 0;
    if (!ticket->holds_lease)
        turn_end(&ticket->turn);
    if (is_open)
        ticket->callback(ticket->context, found ? found : &(struct entry_list){ 0 });
}

static void yield_variants(struct remote_ticket *ticket, struct entry_list found)
{
    found.count = MIN(found.count, LIMIT_VARIANTS);
    for (size_t i = 0; i < found.count; i++)
        ticket->seen[ticket->request.seen_count++] = file_list_digest(&found.entries[i].files);
    yield(ticket, &found);
}

static void on_fetched(struct call *call, const struct remote_reply *reply);

/* A blob needs no turn, because its driver compiles it without waiting for a worker. */
static bool has_turn(struct remote_ticket *ticket)
{
    return ticket->request.personal || turn_try(&ticket->turn);
}

/* A ticket without a turn fetches but claims no lease, so that no hit waits for a compile. */
static bool start_fetch(struct remote_ticket *ticket)
{
    bool claims =
        ticket->holds_lease || (ticket->token && !ticket->request.awaited && has_turn(ticket));
    ticket->request.token = claims ? ticket->token : 0;
    return start_call(ticket, REMOTE_FETCH, on_fetched);
}

static void fetch_now(uv_timer_t *timer)
{
    struct remote_ticket *ticket = CONTAINER_OF(timer, struct remote_ticket, timer);
    bool has_room = ticket->request.seen_count + LIMIT_VARIANTS <= COUNT_OF(ticket->seen);
    if (!has_room || !start_fetch(ticket))
        yield(ticket, NULL);
}

static void on_turn(struct turn *turn)
{
    remote_fetch_again(CONTAINER_OF(turn, struct remote_ticket, turn));
}

static void wait_for_turn(struct remote_ticket *ticket)
{
    ticket->request.awaited = 0;
    if (has_turn(ticket))
        remote_fetch_again(ticket);
    else
        turn_await(&ticket->turn);
}

static uint64_t first_poll_us(void)
{
    int protocol = remote_protocol_of(options.settings.url);
    return protocol == PROTOCOL_HTTP || protocol == PROTOCOL_S3 ? FIRST_HTTP_POLL_US
                                                                : FIRST_POLL_US;
}

/* Polls at an eighth of the time waited so far, so it adds about that much to the wait. */
static void wait_for(struct remote_ticket *ticket, uint64_t holder)
{
    turn_end(&ticket->turn);
    if (ticket->holders == 0)
        ticket->since = now_us();
    ticket->holders += holder != ticket->last_holder;
    ticket->request.awaited = ticket->last_holder = holder;
    uint64_t waited = now_us() - ticket->since, delay = first_poll_us() + waited / 8;
    if (ticket->holders > MAX_HOLDERS || waited > options.patience_us)
        yield(ticket, NULL);
    else
        loop_start_timer(&ticket->timer, fetch_now, MIN(delay, LAST_POLL_US), 0);
}

static void on_fetched(struct call *call, const struct remote_reply *reply)
{
    struct remote_ticket *ticket = call->owner;
    bool has_won = reply && reply->holder && reply->holder == call->request.token;
    if (!ticket) {
        if (has_won)
            calls_submit(REMOTE_RELEASE, &call->request);
        return;
    }

    ticket->call = NULL;
    ticket->holds_lease = has_won;
    if (has_won) {
        ticket->since = now_us();
        loop_start_timer(&ticket->timer, renew, RENEWAL_US, RENEWAL_US);
    }
    if (reply && reply->found.count > 0)
        yield_variants(ticket, reply->found);
    else if (reply && reply->holder && !has_won)
        wait_for(ticket, reply->holder);
    else if (reply && ticket->token && !call->request.token)
        wait_for_turn(ticket);
    else
        yield(ticket, NULL);
}

static uint64_t new_token(void)
{
    return system_random() | 1;
}

struct remote_ticket *remote_fetch(const struct remote_query *query, remote_callback *callback,
                                   void *context)
{
    if (!is_open)
        return NULL;
    struct remote_ticket *ticket = NEW(struct remote_ticket);
    ticket->toolchains = query->toolchains;
    ticket->request = (struct remote_request){
        .uid = query->uid,
        .key = query->key,
        .personal = query->is_blob,
        .toolchains = ticket->toolchains.digests,
        .toolchain_count = ticket->toolchains.count,
        .any_toolchain = ticket->toolchains.any,
        .seen = ticket->seen,
    };
    ticket->callback = callback;
    ticket->context = context;
    ticket->token = query->will_produce && remote_takes_uploads() ? new_token() : 0;
    ticket->turn = (struct turn){ .uid = query->uid,
                                  .priority = query->priority,
                                  .limit = query->max_leases,
                                  .on_granted = on_turn };
    if (start_fetch(ticket))
        return ticket;
    remote_release(ticket);
    return NULL;
}

void remote_fetch_again(struct remote_ticket *ticket)
{
    loop_start_timer(&ticket->timer, fetch_now, 0, 0);
}

void remote_raise(struct remote_ticket *ticket, int32_t priority)
{
    turn_raise(&ticket->turn, priority);
}

bool remote_is_queued(const struct remote_ticket *ticket)
{
    return ticket->call && ticket->call->type == REMOTE_FETCH && calls_is_held_up(ticket->call) &&
           !ticket->holds_lease && ticket->holders == 0 && ticket->request.seen_count == 0;
}

static void on_errand_done(struct call *call, const struct remote_reply *reply)
{
    struct remote_errand *errand = MOVE(call->owner);
    if (errand)
        errand->on_done(errand, reply);
}

static bool start_errand(enum remote_message type, const struct remote_request *request,
                         struct remote_errand *errand)
{
    struct call *call = is_open ? calls_submit(type, request) : NULL;
    if (call) {
        call->on_done = on_errand_done;
        call->owner = errand;
    }
    return call;
}

bool remote_publish(const struct remote_upload *upload, struct remote_errand *errand)
{
    struct remote_ticket *ticket = upload->ticket;
    struct remote_request request = {
        .uid = upload->entry->uid,
        .key = upload->entry->key,
        .personal = upload->entry->kind == ENTRY_BLOB,
        .token = ticket && ticket->holds_lease ? ticket->request.token : 0,
        .entry = *upload->entry,
        .displaces = upload->displaces,
        .if_missing = upload->if_missing,
    };
    if (!start_errand(REMOTE_PUBLISH, &request, errand))
        return false;
    if (ticket && request.token) {
        stop_calling(ticket);
        ticket->holds_lease = false;
    }
    return true;
}

bool remote_fetch_ahead(uint32_t uid, const struct remote_key *keys, size_t count,
                        const struct identities *toolchains, struct remote_errand *errand)
{
    struct remote_request request = {
        .uid = uid,
        .keys = keys,
        .key_count = count,
        .toolchains = toolchains->digests,
        .toolchain_count = toolchains->count,
        .any_toolchain = toolchains->any,
    };
    return !calls_guesses_are_stuck() && start_errand(REMOTE_FETCH_AHEAD, &request, errand);
}

static void on_timer_closed(uv_handle_t *timer)
{
    free(CONTAINER_OF(timer, struct remote_ticket, timer));
}

void remote_release(struct remote_ticket *ticket)
{
    if (!ticket)
        return;
    stop_calling(ticket);
    if (ticket->holds_lease)
        calls_submit(REMOTE_RELEASE, &ticket->request);
    if (ticket->timer.loop)
        uv_close((uv_handle_t *)&ticket->timer, on_timer_closed);
    else
        free(ticket);
}
