#include "daemon/remote/calls.h"

#include "daemon/remote/process.h"
#include "proto/base/log.h"

#include <stdio.h>
#include <sys/param.h>
#include <utlist.h>

#define MAX_WAITING_BYTES (64 * MIB)
/* Beyond two, uploads go side by side only while they are small, or none would meet its deadline.
 */
#define LARGE_UPLOADS 2
#define SMALL_UPLOADS_BYTES (4 * MIB)
#define FETCH_ROOM 5
/* The extra one is so that a program's list does not wait for the entries of others. */
#define GUESS_ROOM (REMOTE_AHEAD_CALLS + 1)
#define FIRST_PROBE_US US_PER_S
#define LAST_PROBE_US (30 * US_PER_S)
#define IDLE_US (60 * US_PER_S) /* then the process goes, and its connections with it */
#define WARNING_SHOWN_US (3600 * US_PER_S)

/* A fetch may be queued, and may then download, for these many timeouts before its owner goes on
 * without it. Neither is held against the remote. */
#define QUEUED_TIMEOUTS 5
#define DOWNLOAD_TIMEOUTS 15

/* One user's calls in a lane. It is never empty. */
struct queue {
    uint32_t uid;
    struct call *calls;
    struct queue *prev, *next;
};

/* A deadline runs from when a call is sent, so that a queue of our own making is not held against
 * the remote. Each lane has its own room, so that neither uploads nor reading ahead delay fetches
 * and renewals. */
static struct lane {
    unsigned room;
    unsigned timeouts;    /* how many of them a call may take */
    struct queue *queues; /* served in turn */
} fetches = { FETCH_ROOM, 1, NULL }, publications = { 8, 15, NULL }, leases = { 2, 1, NULL },
  guesses = { GUESS_ROOM, 1, NULL };

static struct lane *const lanes[] = { &leases, &fetches, &publications, &guesses };

static const struct remote_options *options;
static struct peer *process;
static struct call *sent;
static uint32_t last_id;
static uint64_t waiting_bytes;    /* of publications */
static uint64_t closing_deadline; /* 0 while open */

static char failure[320]; /* why the remote is skipped, or empty */
static uint64_t failed_since;
static uint64_t probe_delay_us = FIRST_PROBE_US;

/* The last call of each type that did not do all that it should. It is tried again now and then, so
 * that a warning ends with its cause even if no client makes such a call again. */
static struct warning {
    char text[320]; /* empty if there is none */
    uint64_t since;
    bool is_refusal; /* the remote would not take a write; else it held something wrong */
    bool is_over;
    struct call call;
    uv_timer_t timer;
} warnings[REMOTE_REPLY];

static uv_timer_t deadline_timer, probe_timer;
static void pump(struct deferred *deferred);
static struct deferred pumping = { .run = pump };

static struct lane *lane_of(enum remote_message type)
{
    switch (type) {
    case REMOTE_PUBLISH:
        return &publications;
    case REMOTE_FETCH:
        return &fetches;
    case REMOTE_FETCH_AHEAD:
        return &guesses;
    default:
        return &leases;
    }
}

static uint64_t weight_of(enum remote_message type, const struct entry *entry)
{
    if (type != REMOTE_PUBLISH)
        return 0;
    uint64_t bytes = 4 * KIB + entry->record.size + (entry->options ? strlen(entry->options) : 0);
    for (size_t i = 0; i < entry->files.count; i++)
        bytes += 2 * sizeof(struct file_ref) + strlen(entry->files.files[i].path);
    return bytes;
}

/* Whether @list has a publication that @call must not overtake, lest the older blob land last. */
static bool must_follow(const struct call *call, const struct call *list)
{
    for (; list && call->type == REMOTE_PUBLISH; list = list->next)
        if (list->type == REMOTE_PUBLISH && list->request.uid == call->request.uid &&
            digest_equal(&list->request.key, &call->request.key))
            return true;
    return false;
}

static void join_queue(struct call *call)
{
    struct lane *lane = lane_of(call->type);
    DL_SEARCH_SCALAR(lane->queues, call->queue, uid, call->request.uid);
    if (!call->queue) {
        call->queue = NEW(struct queue);
        call->queue->uid = call->request.uid;
        DL_APPEND(lane->queues, call->queue);
    }

    /* Other machines may be waiting for an entry whose lease we hold. */
    if (call->type == REMOTE_PUBLISH && call->request.token &&
        !must_follow(call, call->queue->calls))
        DL_PREPEND(call->queue->calls, call);
    else
        DL_APPEND(call->queue->calls, call);
}

static void leave_queue(struct call *call)
{
    struct queue *queue = MOVE(call->queue);
    DL_DELETE(queue->calls, call);
    if (!queue->calls) {
        DL_DELETE(lane_of(call->type)->queues, queue);
        free(queue);
    }
}

static struct call *take_next(struct lane *lane)
{
    struct queue *queue = lane->queues;
    struct call *call = queue->calls;
    DL_DELETE(lane->queues, queue);
    DL_APPEND(lane->queues, queue);
    leave_queue(call);
    return call;
}

static struct call *enqueue(enum remote_message type, const struct remote_request *request)
{
    struct call *call = NEW(struct call);
    if (schema_copy(&remote_request_schema, request, &call->arena, &call->request) < 0) {
        arena_free(&call->arena);
        free(call);
        return NULL;
    }
    call->type = type;
    waiting_bytes += weight_of(type, &call->request.entry);
    call->since = now_us();
    join_queue(call);
    loop_defer(&pumping);
    return call;
}

struct call *calls_submit(enum remote_message type, const struct remote_request *request)
{
    if (closing_deadline || (*failure && type != REMOTE_PUBLISH))
        return NULL;
    if (type == REMOTE_PUBLISH && !calls_want_uploads() &&
        waiting_bytes + weight_of(type, &request->entry) > MAX_WAITING_BYTES)
        return NULL;
    return enqueue(type, request);
}

static void finish(struct call *call, const struct remote_reply *reply)
{
    if (call->id) {
        DL_DELETE(sent, call);
        lane_of(call->type)->room++;
    } else {
        leave_queue(call);
    }
    waiting_bytes -= weight_of(call->type, &call->request.entry);
    if (call->on_done)
        call->on_done(call, reply);
    arena_free(&call->arena);
    free(call);
    loop_defer(&pumping);
}

void calls_abandon(struct call *call)
{
    call->owner = NULL;
    if (!call->id)
        finish(call, NULL);
}

static void fail_queued(struct lane *lane)
{
    while (lane->queues)
        finish(lane->queues->calls, NULL);
}

static void probe(UNUSED uv_timer_t *timer)
{
    enqueue(REMOTE_PROBE, &(struct remote_request){ 0 });
}

/* Publications that have not been sent wait for the remote to recover. */
static void trip(const char *reason)
{
    if (!*failure) {
        log_warning("skipping the remote %s until it recovers: %s", options->settings.url, reason);
        failed_since = now_us();
    }
    snprintf(failure, sizeof(failure), "%s", reason);
    process_stop(MOVE(process));
    while (sent)
        finish(sent, NULL);
    fail_queued(&fetches);
    fail_queued(&leases);
    fail_queued(&guesses);
    if (closing_deadline)
        return;

    /* Probes are spread out, so that a cluster does not come back all at once. */
    loop_start_timer(&probe_timer, probe, probe_delay_us + now_us() % (probe_delay_us / 4), 0);
    probe_delay_us = MIN(2 * probe_delay_us, LAST_PROBE_US);
}

static void note_success(const struct call *call)
{
    if (*failure)
        log_info("the remote %s has recovered", options->settings.url);
    *failure = '\0';
    /* A remote that answers probes, but is too slow for real entries, is tried ever more rarely. */
    if (call->type == REMOTE_FETCH)
        probe_delay_us = FIRST_PROBE_US;
}

static void forget_warning(struct warning *warning)
{
    loop_stop_timer(&warning->timer);
    arena_free(&warning->call.arena);
    warning->is_over = true;
}

static void retry(uv_timer_t *timer)
{
    struct warning *warning = CONTAINER_OF(timer, struct warning, timer);
    uint64_t age = now_us() - warning->since;
    if (age > WARNING_SHOWN_US) {
        forget_warning(warning);
        return;
    }
    struct call *call = *failure ? NULL : calls_submit(warning->call.type, &warning->call.request);
    if (call) {
        call->on_done = warning->call.on_done;
        call->is_retry = true;
    }
    loop_start_timer(timer, retry, MIN(FIRST_PROBE_US + age / 8, LAST_PROBE_US), 0);
}

static void note_warning(const struct call *call, const struct remote_reply *reply)
{
    /* A later publication ends the retries too, or an old blob could replace a newer one. */
    struct warning *warning = &warnings[call->type];
    if (string_is_empty(reply->warning) && (call->is_retry || call->type == REMOTE_PUBLISH))
        forget_warning(warning);
    if (string_is_empty(reply->warning) || call->is_retry || closing_deadline)
        return;

    if (!*warning->text || warning->is_over ||
        (!string_equal(warning->text, reply->warning) && now_us() - warning->since > US_PER_S))
        log_warning("the remote %s: %s", options->settings.url, reply->warning);
    forget_warning(warning);
    snprintf(warning->text, sizeof(warning->text), "%s", reply->warning);
    warning->since = now_us();
    warning->is_refusal = call->type != REMOTE_FETCH ||
                          (call->request.token && !reply->holder && reply->found.count == 0);
    warning->is_over = false;
    warning->call = (struct call){ .type = call->type, .on_done = call->on_done };
    if (schema_copy(&remote_request_schema, &call->request, &warning->call.arena,
                    &warning->call.request) == 0)
        loop_start_timer(&warning->timer, retry, FIRST_PROBE_US, 0);
    /* A fetch that was not refused may have won the lease, which a retry would give away. */
    if (!warning->is_refusal)
        warning->call.request.token = 0;
}

static void release_owner(struct call *call)
{
    call->on_done(call, NULL);
    call->owner = NULL;
}

/* A large object on a slow link is no reason to take the remote away from everyone. */
static void note_progress(struct call *call)
{
    uint64_t now = now_us();
    call->deadline = now + call->request.timeout_us;
    if ((call->type == REMOTE_FETCH || call->type == REMOTE_FETCH_AHEAD) && call->owner &&
        now - call->since > DOWNLOAD_TIMEOUTS * options->timeout_us)
        release_owner(call);
    loop_defer(&pumping);
}

static int on_frame(UNUSED struct peer *peer, struct frame *frame)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct remote_reply reply;
    struct call *call;
    DL_SEARCH_SCALAR(sent, call, id, frame->id);
    if (call && frame->type == REMOTE_PROGRESS) {
        note_progress(call);
        return 0;
    }
    if (!call || frame->type != REMOTE_REPLY ||
        schema_decode(&remote_reply_schema, frame->body, &arena, &reply) < 0)
        return -EBADMSG;

    /* What befalls a guess is not held against the remote. A request would find the same. */
    if (call->type == REMOTE_FETCH_AHEAD) {
        finish(call, &reply);
        return 0;
    }
    if (!string_is_empty(reply.failure)) {
        trip(reply.failure);
        return 0;
    }
    note_success(call);
    note_warning(call, &reply);
    finish(call, &reply);
    return 0;
}

static void on_lost(UNUSED struct peer *peer, int code)
{
    if (sent)
        trip(code == -ECONNRESET ? "jitc-remote has exited" : "jitc-remote is not understood");
    process_stop(MOVE(process));
}

static bool connect_process(void)
{
    struct peer_handlers handlers = { .on_frame = on_frame, .on_lost = on_lost };
    int r = process ? 0 : process_start(options, handlers, &process);
    if (r < 0) {
        CLEANUP(buffer_free) struct buffer reason = { 0 };
        buffer_printf(&reason, "cannot start %s: %s", options->program, strerror(-r));
        trip(reason.failed ? strerror(-r) : reason.data);
    }
    return r == 0;
}

static bool would_crowd(const struct call *call)
{
    if (call->type != REMOTE_PUBLISH)
        return false;
    size_t count = 0;
    uint64_t bytes = weight_of(call->type, &call->request.entry);
    for (const struct call *other = sent; other; other = other->next) {
        count += other->type == REMOTE_PUBLISH;
        bytes += weight_of(other->type, &other->request.entry);
    }
    return count >= LARGE_UPLOADS && bytes > SMALL_UPLOADS_BYTES;
}

static void send_from(struct lane *lane)
{
    while (lane->queues && lane->room > 0 && !must_follow(lane->queues->calls, sent) &&
           !would_crowd(lane->queues->calls) &&
           (!*failure || lane->queues->calls->type == REMOTE_PROBE) && connect_process()) {
        struct call *call = take_next(lane);
        DL_APPEND(sent, call);
        lane->room--;
        call->id = last_id = last_id % UINT32_MAX + 1;
        call->since = now_us();
        call->request.timeout_us = lane->timeouts * options->timeout_us;
        call->deadline = call->since + call->request.timeout_us;
        if (call->type == REMOTE_PUBLISH && call->request.token && !call->is_retry)
            call->renewal = call->since + RENEWAL_US / 2;
        peer_send_as(process, call->type, call->id, &remote_request_schema, &call->request);
    }
}

/* A ticket leaves its lease to the publication, which may take longer than the lease lasts. Those
 * that are queued get no renewal: there can be so many that they would crowd out the tickets'.
 * Returns when the next one is due. */
static uint64_t renew_for_publications(void)
{
    uint64_t now = now_us(), next = UINT64_MAX;
    for (struct call *call = sent; call && !closing_deadline; call = call->next) {
        if (!call->renewal)
            continue;
        if (call->renewal <= now) {
            const struct remote_request *of = &call->request;
            calls_submit(REMOTE_RENEW, &(struct remote_request){ .uid = of->uid,
                                                                 .key = of->key,
                                                                 .personal = of->personal,
                                                                 .token = of->token });
            call->renewal = now + RENEWAL_US;
        }
        next = MIN(next, call->renewal);
    }
    return next;
}

static struct call *find_stale_fetch(void)
{
    for (const struct queue *queue = fetches.queues; queue; queue = queue->next)
        if (now_us() - queue->calls->since > QUEUED_TIMEOUTS * options->timeout_us)
            return queue->calls;
    return NULL;
}

/* A late guess is given up, but gets the time of a download before the remote is blamed. Returns
 * whether nothing else is late. */
static bool forgive_guesses(void)
{
    bool is_forgiven = true;
    uint64_t now = now_us();
    for (struct call *call = sent; call; call = call->next) {
        if (call->deadline <= now && call->type == REMOTE_FETCH_AHEAD && call->owner) {
            release_owner(call);
            call->deadline = now + DOWNLOAD_TIMEOUTS * options->timeout_us;
        }
        is_forgiven &= call->deadline > now;
    }
    return is_forgiven;
}

static void on_deadline(UNUSED uv_timer_t *timer)
{
    if (sent && !closing_deadline && forgive_guesses()) {
        loop_defer(&pumping);
        return;
    }
    if (sent)
        trip("it did not answer in time");
    process_stop(MOVE(process));
}

/* Whether a call is under way that a daemon which is stopping should wait for. */
static bool is_needed(void)
{
    const struct call *call = sent;
    while (call && call->type == REMOTE_FETCH_AHEAD)
        call = call->next;
    return call;
}

static void pump(UNUSED struct deferred *deferred)
{
    for (struct call *stale; (stale = find_stale_fetch());)
        finish(stale, NULL);
    for (size_t i = 0; i < COUNT_OF(lanes); i++)
        send_from(lanes[i]);
    if (closing_deadline && !is_needed()) {
        process_stop(MOVE(process));
        while (sent)
            finish(sent, NULL);
        fail_queued(&publications);
    }

    uint64_t now = now_us(), deadline = closing_deadline ? closing_deadline : now + IDLE_US;
    if (sent && !closing_deadline)
        deadline = renew_for_publications();
    for (const struct call *call = sent; call; call = call->next)
        deadline = MIN(deadline, call->deadline);
    uv_update_time(uv_default_loop());
    if (process)
        loop_start_timer(&deadline_timer, on_deadline, deadline > now ? deadline - now : 0, 0);
}

void calls_open(const struct remote_options *remote_options)
{
    options = remote_options;
    probe(NULL); /* so that a mistake in the settings shows at once */
}

void calls_close(void)
{
    closing_deadline = now_us() + options->timeout_us;
    loop_stop_timer(&probe_timer);
    fail_queued(&fetches);
    fail_queued(&guesses);
    loop_defer(&pumping);
}

bool calls_want_uploads(void)
{
    return waiting_bytes < MAX_WAITING_BYTES / 2;
}

bool calls_are_fetching(void)
{
    return fetches.queues || fetches.room < FETCH_ROOM;
}

bool calls_is_held_up(const struct call *call)
{
    if (call->id)
        return false;
    const struct call *other = call->queue->calls;
    for (unsigned room = lane_of(call->type)->room; room > 0; room--, other = other->next)
        if (other == call)
            return false;
    return true;
}

bool calls_guesses_are_stuck(void)
{
    for (const struct call *call = sent; call; call = call->next)
        if (call->type == REMOTE_FETCH_AHEAD && !call->owner)
            return true;
    return false;
}

const char *calls_failure(void)
{
    return *failure ? failure : NULL;
}

uint64_t calls_outage_us(void)
{
    return *failure ? now_us() - failed_since : 0;
}

struct finding calls_finding(uint64_t lost_uploads, struct arena *arena)
{
    bool warns = false;
    CLEANUP(buffer_free) struct buffer text = { 0 };
    buffer_printf(&text, "%s%s", options->settings.url,
                  options->settings.read_only ? " (read-only)" : "");
    if (*failure)
        buffer_printf(&text, " is skipped until it recovers: %s", failure);

    /* A forged or damaged entry is worth knowing of even after it has been replaced. */
    for (const struct warning *warning = warnings; warning < warnings + COUNT_OF(warnings);
         warning++) {
        if (!*warning->text || now_us() - warning->since > WARNING_SHOWN_US ||
            (warning->is_over && warning->is_refusal))
            continue;
        buffer_printf(&text, "%s: %s", warning->is_over ? "; mended since" : "", warning->text);
        warns |= !warning->is_over;
    }
    if (lost_uploads > 0)
        buffer_printf(&text, "; entries not published: %llu", (unsigned long long)lost_uploads);
    return (struct finding){ "remote", arena_strdup(arena, buffer_string(&text)),
                             *failure || warns };
}
