#include "daemon/lookup/request.h"

#include "daemon/config.h"
#include "daemon/disk.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/lease.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/lookup/hot_index.h"
#include "daemon/lookup/programs.h"
#include "daemon/lookup/write_behind.h"

#include <sys/param.h>

/* A record this large is sent from its outcome, not copied for each client. */
#define LENT_RECORD_BYTES (8 * KIB)
/* A record this large is copied out of the hot index once, for all who ask while it is sent. */
#define SHARED_RECORD_BYTES (1 * MIB)

/* This is more than memory can offer at one time, so a request never goes round in a circle. */
#define REQUEST_TRIED (4 * LIMIT_VARIANTS)

struct request {
    UT_hash_handle hh;
    struct request **table;
    uint32_t id;
    struct client *client;
    struct key_state *state;
    struct get_message get;
    char target[LIMIT_LABEL_BYTES + 1];
    uint64_t started_us;
    uint64_t remote_since_us; /* 0 unless it waits for the remote */

    /* It waits for one of these at a time. */
    bool awaits_verdict;
    struct waiter waiter; /* for the toolchain, the disk or the remote */
    struct job_waiter for_job;
    struct lease_waiter for_lease;

    struct input *input;                /* once the client has sent it */
    struct error_message input_refusal; /* why that was not kept; a hit does not need it */
    bool reads_disk;
    bool alone;    /* its result cannot be shared, so it does not wait for others */
    bool compiled; /* a compile was counted as its miss */

    struct {
        enum hit_source source;
        uint64_t compile_us;
        uint64_t bytes;
        bool is_failure;
    } offer;
    size_t tried_count;
    struct digest tried[REQUEST_TRIED];
};

struct record_loan {
    struct loan loan;
    struct outcome *outcome;
    struct key_state *state;
};

static void advance(struct request *request);

static bool is_compile(const struct request *request)
{
    return request->get.mode == GET_COMPILE || request->get.mode == GET_COMPILE_AFRESH;
}

static void set_reads_disk(struct request *request, bool reads_disk)
{
    if (request->reads_disk != reads_disk)
        client_count_lookup(request->client, reads_disk ? 1 : -1);
    request->reads_disk = reads_disk;
}

void request_free(struct request *request)
{
    set_reads_disk(request, false);
    waiter_move(&request->waiter, NULL);
    job_leave(&request->for_job);
    lease_leave(&request->for_lease, false);
    HASH_DEL(*request->table, request);
    request->client->user->requests--;
    input_unref(request->input);
    key_state_unref(request->state);
    free(request);
}

static void fail(struct request *request, int code, const char *text)
{
    client_fail(request->client, request->id, code, text);
    request_free(request);
}

static const char *miss_reason(const struct request *request)
{
    if (request->get.mode == GET_COMPILE_AFRESH)
        return COUNTER_MISS "no_cache";
    if (request->state->damaged)
        return COUNTER_MISS "damaged";
    if (request->tried_count > 0)
        return COUNTER_MISS "file_changed";
    if (request->state->removed)
        return COUNTER_MISS "removed";
    return request->state->outdated ? COUNTER_MISS "toolchain_changed" : COUNTER_MISS "new";
}

/* Counts a blob's miss. A compile's reason is counted later, when the store has made it exact. */
static void count_blob_miss(const struct request *request)
{
    stats_miss(request->state->user, request->target, now_us() - request->started_us);
    stats_count(request->state->user, request->target, miss_reason(request), 1);
}

static void conclude(struct request *request)
{
    if (programs_note_result(request->client, &request->state->id.key, request->target,
                             request->offer.bytes))
        request->offer.source = HIT_REMOTE;
    if (request->get.mode == GET_BLOB_UNCOUNTED)
        stats_touch(request->state->user, &request->state->id.key, 1);
    else if (!request->compiled && !request->offer.is_failure)
        stats_hit(request->state->user, request->target, &request->state->id.key,
                  request->offer.source, request->offer.compile_us, now_us() - request->started_us);
    request_free(request);
}

static void take_back(struct loan *loan)
{
    struct record_loan *lent = CONTAINER_OF(loan, struct record_loan, loan);
    outcome_unref(lent->outcome);
    key_state_unref(lent->state);
    free(lent);
}

static struct loan *lend_record(struct key_state *state, struct outcome *outcome)
{
    if (outcome->entry.record.size < LENT_RECORD_BYTES)
        return NULL;
    struct record_loan *lent = NEW(struct record_loan);
    *lent = (struct record_loan){
        .loan = { .bytes = outcome->entry.record, .give_back = take_back },
        .outcome = outcome_ref(outcome),
        .state = key_state_ref(state),
    };
    return &lent->loan;
}

static void send_offer(struct request *request, struct answer_message *answer, struct loan *loan,
                       const struct digest *variant, enum hit_source source, bool is_final)
{
    answer->hit = !request->compiled;
    request->offer.source = source;
    request->offer.compile_us = answer->compile_us;
    request->offer.bytes = answer->record.size;
    request->offer.is_failure = answer->failure.code != 0;

    if (is_final || answer->files.count == 0) {
        client_send_lending(request->client, MESSAGE_ANSWER, request->id, answer, loan);
        conclude(request);
        return;
    }
    request->tried[request->tried_count++ % REQUEST_TRIED] = *variant;
    request->awaits_verdict = true;
    client_send_lending(request->client, MESSAGE_OFFER, request->id, answer, loan);
}

/* Sends @outcome as the answer if @is_final or if it depends on no file, and else as an offer. */
static void offer(struct request *request, struct outcome *outcome, bool is_final)
{
    struct answer_message answer = {
        .compile_us = outcome->entry.compile_us,
        .files = outcome->entry.files,
        .record = outcome->entry.record,
        .failure = outcome->failure,
    };
    send_offer(request, &answer, lend_record(request->state, outcome), &outcome->variant,
               outcome->source, is_final);
}

static bool was_tried(const struct request *request, const struct digest *variant)
{
    for (size_t i = 0; i < MIN(request->tried_count, REQUEST_TRIED); i++)
        if (digest_equal(&request->tried[i], variant))
            return true;
    return false;
}

static bool offer_known(struct request *request)
{
    const struct key_state *state = request->state;
    for (size_t i = 0; i < state->known_count; i++) {
        if (!was_tried(request, &state->known[i]->variant)) {
            offer(request, state->known[i], false);
            return true;
        }
    }
    return false;
}

static bool offer_hot(struct request *request)
{
    struct key_state *state = request->state;
    struct hot_item item;
    for (unsigned way = 0; hot_index_find(state->user, &state->id.key, &way, &item);) {
        CLEANUP(arena_free) struct arena arena = { 0 };
        struct entry entry;
        if (was_tried(request, &item.entry.variant) || hot_index_read(&item, &arena, &entry) < 0)
            continue;

        CLEANUP(outcome_unrefp)
        struct outcome *outcome = entry.record.size >= SHARED_RECORD_BYTES
                                      ? outcome_new(state->user, &entry, HIT_MEMORY)
                                      : NULL;
        if (outcome) {
            key_state_remember(state, outcome);
            offer(request, outcome, false);
        } else {
            struct answer_message answer = { .compile_us = entry.compile_us,
                                             .files = entry.files,
                                             .record = entry.record };
            send_offer(request, &answer, NULL, &item.entry.variant, HIT_MEMORY, false);
        }
        return true;
    }
    return false;
}

static void on_remote_found(void *context, const struct entry_list *found)
{
    CLEANUP(key_state_unrefp) struct key_state *state = key_state_ref(context);
    for (size_t i = 0; i < found->count && !state->removed; i++)
        write_behind_add_remote(state, &found->entries[i], false);
    sharing_resume(&state->sharing, found);
}

/* Returns false if nothing that is cached will do. */
static bool try_caches(struct request *request)
{
    struct key_state *state = request->state;
    if (offer_known(request) || offer_hot(request))
        return true;
    if (!state->looked_up && !disk_is_stuck()) {
        set_reads_disk(request, true);
        key_state_look_up(state, &request->waiter);
        return true;
    }
    if (state->removed || !sharing_fetch(&state->sharing, &state->id, &request->get,
                                         &request->waiter, on_remote_found, state))
        return false;
    stats_count(state->user, request->target, COUNTER_REMOTE_WAITS, 1);
    request->remote_since_us = now_us();
    programs_note_miss(request->client, &state->id.key);
    return true;
}

static bool is_stalled(const struct request *request)
{
    return request->client->stalled || request->client->peer.closing;
}

static void tell(struct request *request, enum message_type type, const void *body)
{
    client_send(request->client, type, request->id, body);
}

static void go_on_alone(struct request *request)
{
    request->alone = true;
    advance(request);
}

#define OF_JOB(waiter) CONTAINER_OF(waiter, struct request, for_job)

static bool job_waiter_is_stalled(const struct job_waiter *waiter)
{
    return is_stalled(OF_JOB(waiter));
}

static void on_late(struct job_waiter *leader)
{
    OF_JOB(leader)->client->stalled = true;
}

static void ask_for_input(struct job_waiter *leader)
{
    tell(OF_JOB(leader), MESSAGE_NEED_INPUT, NULL);
}

static void ask_for_files(struct job_waiter *waiter, const struct lookup_message *lookup)
{
    tell(OF_JOB(waiter), MESSAGE_LOOKUP, lookup);
}

static void on_made(struct job_waiter *leader, struct outcome *outcome, struct input *input,
                    struct inclusions *inclusions)
{
    const struct request *request = OF_JOB(leader);
    struct key_state *state = request->state;
    const char *target = outcome->entry.target;
    const char *reason = miss_reason(request);
    if (!outcome->failure.code)
        stats_miss(state->user, target, now_us() - request->started_us);
    if (inclusions) {
        write_behind_add(state, outcome,
                         (struct write_behind_options){
                             .input = input, .inclusions = inclusions, .miss_reason = reason });
        return;
    }
    if (!outcome->failure.code)
        stats_count(state->user, target,
                    request->get.mode == GET_COMPILE_AFRESH ? reason : COUNTER_MISS "uncacheable",
                    1);
    sharing_release(&state->sharing);
}

static void on_files_differ(struct job_waiter *waiter)
{
    advance(OF_JOB(waiter));
}

static void on_outcome(struct job_waiter *waiter, struct outcome *outcome, enum job_share share)
{
    struct request *request = OF_JOB(waiter);
    request->compiled = share == JOB_SHARE_OWN || share == JOB_SHARE_LED;
    if (share == JOB_SHARE_NONE)
        go_on_alone(request);
    else
        offer(request, outcome, share == JOB_SHARE_OWN);
}

static void on_refused(struct job_waiter *waiter, int code, const char *text)
{
    fail(OF_JOB(waiter), code, text);
}

/* A client sends its input only once, so if that was refused it can only follow another's. */
static void fail_without_input(struct request *request)
{
    if (request->input_refusal.code && request->for_job.job && !job_has_input(&request->for_job))
        fail(request, request->input_refusal.code, request->input_refusal.text);
}

static void join_job(struct request *request)
{
    static const struct job_handlers handlers = {
        job_waiter_is_stalled, on_late,    ask_for_input, ask_for_files, on_made,
        on_files_differ,       on_outcome, on_refused,
    };

    enum job_kind kind = request->alone ? JOB_PRIVATE : JOB_SHARED;
    request->for_job.handlers = &handlers;
    request->for_job.target = request->target;
    request->for_job.priority = request->get.priority;
    job_join(&request->for_job, &request->state->id,
             request->get.mode == GET_COMPILE_AFRESH ? JOB_AFRESH : kind, request->input);
    fail_without_input(request);
}

#define OF_LEASE(waiter) CONTAINER_OF(waiter, struct request, for_lease)

static bool lease_waiter_is_stalled(const struct lease_waiter *waiter)
{
    return is_stalled(OF_LEASE(waiter));
}

static void on_granted(struct lease_waiter *waiter)
{
    if (!waiter->is_background)
        count_blob_miss(OF_LEASE(waiter));
    tell(OF_LEASE(waiter), MESSAGE_LEASE, NULL);
}

static void on_contended(struct lease_waiter *holder)
{
    tell(OF_LEASE(holder), MESSAGE_CONTENDED, NULL);
}

static void on_lease_ended(struct lease_waiter *holder)
{
    request_free(OF_LEASE(holder));
}

static void on_waited(struct lease_waiter *waiter, struct outcome *blob)
{
    if (blob)
        offer(OF_LEASE(waiter), blob, false);
    else
        go_on_alone(OF_LEASE(waiter));
}

static void join_lease(struct request *request)
{
    static const struct lease_handlers handlers = {
        lease_waiter_is_stalled, on_granted, on_contended, on_lease_ended, on_waited,
    };

    request->for_lease = (struct lease_waiter){
        .handlers = &handlers,
        .driver = request->target,
        .limit_us = request->get.lease_ms * US_PER_MS ?: config.compile_timeout_us,
        .is_background = request->get.mode == GET_BACKGROUND_LEASE,
    };
    lease_join(&request->for_lease, &request->state->id, !request->alone);
}

static void take_free_lease(struct request *request)
{
    if (lease_exists(&request->state->id) || job_exists(&request->state->id))
        fail(request, -EBUSY, "someone else is making this blob");
    else
        join_lease(request);
}

/* Takes the next step towards an answer. */
static void advance(struct request *request)
{
    set_reads_disk(request, false);
    if ((is_compile(request) && toolchain_await(&request->waiter)) ||
        (request->get.mode != GET_COMPILE_AFRESH && try_caches(request)))
        return;

    if (request->get.mode == GET_BLOB)
        count_blob_miss(request);
    if (request->get.mode == GET_BLOB || request->get.mode == GET_BLOB_UNCOUNTED) {
        fail(request, -ENOENT, "there is no such blob");
    } else if (is_compile(request) && toolchain_complaint()) {
        fail(request, JITC_ERROR_TOOLCHAIN, toolchain_complaint());
    } else if ((is_compile(request) ? lease_exists : job_exists)(&request->state->id)) {
        fail(request, JITC_ERROR_PROTOCOL, "one key stands for both a blob and a compile");
    } else {
        client_watch_process(request->client);
        (is_compile(request) ? join_job : join_lease)(request);
    }
}

static void resume(struct waiter *waiter)
{
    struct request *request = CONTAINER_OF(waiter, struct request, waiter);
    if (request->remote_since_us)
        stats_count(request->state->user, request->target, COUNTER_REMOTE_WAIT_US,
                    now_us() - request->remote_since_us);
    request->remote_since_us = 0;
    advance(request);
}

void request_start(struct request **table, struct client *client, uint32_t id,
                   const struct get_message *get)
{
    if (!client_admit_request(client, id))
        return;

    struct request *request = NEW(struct request);
    request->table = table;
    request->id = id;
    request->client = client;
    request->state = key_state_get(client->user, &get->key);
    request->get = *get;
    request->get.target =
        memcpy(request->target, get->target, strnlen(get->target, LIMIT_LABEL_BYTES));
    request->started_us = now_us();
    request->waiter.resume = resume;
    HASH_ADD(hh, *table, id, sizeof(id), request);
    client->user->requests++;
    if (get->mode != GET_COMPILE_AFRESH && get->mode != GET_BACKGROUND_LEASE)
        programs_note_request(client, &get->key, get->mode != GET_COMPILE);
    (get->mode == GET_BACKGROUND_LEASE ? take_free_lease : advance)(request);
}

struct request *request_find(struct request *table, uint32_t id)
{
    struct request *request;
    HASH_FIND(hh, table, &id, sizeof(id), request);
    return request;
}

int request_take_verdict(struct request *request, UNUSED struct frame *frame,
                         union message *message)
{
    const struct verdict_message *verdict = &message->verdict;
    if (!request->awaits_verdict)
        return -EBADMSG;
    request->awaits_verdict = false;

    if (!verdict->holds) {
        request->compiled = false;
        advance(request);
        return 0;
    }
    if (verdict->renewed.count > 0 && !request->offer.is_failure)
        key_state_restamp(request->state, &verdict->renewed);
    conclude(request);
    return 0;
}

int request_take_input(struct request *request, struct frame *frame, UNUSED union message *message)
{
    if (!is_compile(request) || request->input || request->input_refusal.code)
        return -EBADMSG;

    const char *problem = USER_MEMORY_TEXT;
    int r = user_holds_too_much(request->state->user)
                ? JITC_ERROR_LIMIT
                : input_new(request->state->user, frame->body, &request->input, &problem);
    if (r < 0)
        request->input_refusal = (struct error_message){ r, problem };
    job_take_input(&request->for_job, request->input);
    fail_without_input(request);
    return 0;
}

int request_take_files(struct request *request, UNUSED struct frame *frame, union message *message)
{
    job_take_files(&request->for_job, &message->files);
    return 0;
}

int request_take_cancel(struct request *request, UNUSED struct frame *frame,
                        UNUSED union message *message)
{
    lease_leave(&request->for_lease, true);
    request_free(request);
    return 0;
}
