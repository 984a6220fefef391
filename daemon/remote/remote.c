/* Tickets: fetching, waiting for another machine's compile, and holding the lease for our own. */
#include "daemon/remote/remote.h"

#include "daemon/loop.h"
#include "daemon/remote/calls.h"
#include "proto/limits.h"
#include "proto/log.h"

#define RENEWAL_US (REMOTE_LEASE_MS * US_PER_MS / 3)
#define FIRST_POLL_US (20 * US_PER_MS)
#define LAST_POLL_US US_PER_S

/* A result that cannot be cached, or that differs on each machine, would have the whole cluster
 * compile in single file. So a ticket waits for one holder and one successor, and no more. */
#define MAX_HOLDERS 2

struct remote_ticket {
    struct remote_request request;
    remote_callback *callback;
    void *context;

    struct call *call; /* a fetch or a renewal */
    uv_timer_t timer;  /* for the next of them */
    uint64_t started;
    uint64_t last_holder;
    unsigned holders;
    bool holds_lease;

    struct digest seen[2 * LIMIT_VARIANTS];
    struct digest toolchains[];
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
        problem = "a remote needs remote-secret-file, to authenticate its entries";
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

bool remote_finding(struct arena *arena, struct finding *ret_finding)
{
    if (is_open)
        *ret_finding = calls_finding(arena);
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
    if (!ticket->call)
        start_call(ticket, REMOTE_RENEW, on_renewed);
}

static void yield(struct remote_ticket *ticket, const struct entry_list *found)
{
    if (is_open)
        ticket->callback(ticket->context, found ? found : &(struct entry_list){ 0 });
}

static void yield_variants(struct remote_ticket *ticket, struct entry_list found)
{
    struct remote_request *request = &ticket->request;
    found.count = found.count < LIMIT_VARIANTS ? found.count : LIMIT_VARIANTS;
    for (size_t i = 0; i < found.count; i++) {
        found.entries[i].uid = request->uid;
        found.entries[i].origin = ORIGIN_REMOTE;
        ticket->seen[request->seen_count++] = file_list_digest(&found.entries[i].files);
    }
    yield(ticket, &found);
}

static void on_fetched(struct call *call, const struct remote_reply *reply);

static void fetch_now(uv_timer_t *timer)
{
    struct remote_ticket *ticket = CONTAINER_OF(timer, struct remote_ticket, timer);
    bool has_room = ticket->request.seen_count + LIMIT_VARIANTS <= COUNT_OF(ticket->seen);
    if (!has_room || !start_call(ticket, REMOTE_FETCH, on_fetched))
        yield(ticket, NULL);
}

/* Polls at an eighth of the time waited so far, so it adds about that much to the wait. */
static void wait_for(struct remote_ticket *ticket, uint64_t holder)
{
    ticket->holders += holder != ticket->last_holder;
    ticket->last_holder = holder;
    uint64_t waited = now_us() - ticket->started, delay = FIRST_POLL_US + waited / 8;
    if (ticket->holders > MAX_HOLDERS || waited > options.patience_us)
        yield(ticket, NULL);
    else
        loop_start_timer(&ticket->timer, fetch_now, delay < LAST_POLL_US ? delay : LAST_POLL_US, 0);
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
    if (has_won)
        loop_start_timer(&ticket->timer, renew, RENEWAL_US, RENEWAL_US);
    if (reply && reply->found.count > 0)
        yield_variants(ticket, reply->found);
    else if (reply && reply->holder && !has_won)
        wait_for(ticket, reply->holder);
    else
        yield(ticket, NULL);
}

static uint64_t new_token(void)
{
    uint64_t token;
    arc4random_buf(&token, sizeof(token));
    return token | 1;
}

struct remote_ticket *remote_fetch(const struct remote_query *query, remote_callback *callback,
                                   void *context)
{
    if (!is_open)
        return NULL;
    struct remote_ticket *ticket =
        must_allocate(sizeof(*ticket) + query->toolchain_count * sizeof(struct digest));
    for (size_t i = 0; i < query->toolchain_count; i++)
        ticket->toolchains[i] = query->toolchains[i];
    ticket->request = (struct remote_request){
        .uid = query->uid,
        .key = query->key,
        .personal = query->is_blob,
        .token = query->will_produce && !options.settings.read_only ? new_token() : 0,
        .toolchains = ticket->toolchains,
        .toolchain_count = query->toolchain_count,
        .any_toolchain = query->any_toolchain,
        .seen = ticket->seen,
    };
    ticket->callback = callback;
    ticket->context = context;
    ticket->started = now_us();
    if (start_call(ticket, REMOTE_FETCH, on_fetched))
        return ticket;
    free(ticket);
    return NULL;
}

void remote_fetch_again(struct remote_ticket *ticket)
{
    loop_start_timer(&ticket->timer, fetch_now, 0, 0);
}

void remote_publish(const struct entry *entry, struct remote_ticket *ticket)
{
    if (!is_open || options.settings.read_only || entry->kind > ENTRY_BLOB)
        return;

    struct remote_request request = {
        .uid = entry->uid,
        .key = entry->key,
        .personal = entry->kind == ENTRY_BLOB,
        .token = ticket && ticket->holds_lease ? ticket->request.token : 0,
        .entry = *entry,
    };
    CLEANUP(buffer_free) struct buffer files = { 0 };
    buffer_add(&files, entry->files.files, entry->files.count * sizeof(struct file_ref));
    if (files.failed)
        return;
    request.entry.files.files = (void *)files.data;
    request.entry.request = span_of(NULL, 0);
    file_list_forget_contents(&request.entry.files);

    if (calls_submit(REMOTE_PUBLISH, &request) && ticket && request.token) {
        stop_calling(ticket);
        ticket->holds_lease = false;
    }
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
