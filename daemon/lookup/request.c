#include "daemon/lookup/request.h"

#include "daemon/disk.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/lookup/hot_index.h"
#include "daemon/lookup/sharing.h"

#include <sys/param.h>
#include <utlist.h>

/* A record this large is sent from its outcome, not copied for each client. */
#define LENT_RECORD_BYTES (8 * KIB)
/* One this large is copied out of the hot index once, for all who ask while it is being sent. */
#define SHARED_RECORD_BYTES (1 * MIB)

struct record_loan {
    struct loan loan;
    struct outcome *outcome;
    struct key_state *key_state;
};

static struct request *awaiting_toolchain;

static bool is_compile(const struct request *request)
{
    return request->mode == GET_COMPILE || request->mode == GET_COMPILE_AFRESH;
}

void request_wait_in(struct request *request, struct request **list)
{
    if (request->list == &request->key_state->readers)
        client_count_lookup(request->client, -1);
    if (request->list)
        DL_DELETE(*request->list, request);

    request->list = list;
    if (list)
        DL_APPEND(*list, request);
    if (list == &request->key_state->readers)
        client_count_lookup(request->client, 1);
}

void request_free(struct request *request)
{
    request_wait_in(request, NULL);
    if (request->job)
        job_leave(MOVE(request->job), request);
    HASH_DEL(request->client->requests, request);
    request->client->user->requests--;
    input_unref(request->input);
    key_state_unref(request->key_state);
    free(request);
}

void request_fail(struct request *request, int code, const char *text)
{
    client_fail(request->client, request->id, code, text);
    request_free(request);
}

const char *request_miss_reason(const struct request *request)
{
    if (request->mode == GET_COMPILE_AFRESH)
        return "miss.no_cache";
    if (request->key_state->damaged)
        return "miss.damaged";
    if (request->tried_count > 0)
        return "miss.file_changed";
    return request->key_state->outdated ? "miss.toolchain_changed" : "miss.new";
}

static void conclude(struct request *request)
{
    if (!request->compiled && !request->offer.is_failure)
        stats_hits(request->key_state->user, request->target, &request->key_state->key,
                   request->offer.source, 1, request->offer.compile_us,
                   now_us() - request->started_us);
    request_free(request);
}

static void take_back(struct loan *loan)
{
    struct record_loan *lent = CONTAINER_OF(loan, struct record_loan, loan);
    outcome_unref(lent->outcome);
    key_state_unref(lent->key_state);
    free(lent);
}

static struct loan *lend_record(struct key_state *key_state, struct outcome *outcome)
{
    if (outcome->entry.record.size < LENT_RECORD_BYTES)
        return NULL;
    struct record_loan *lent = NEW(struct record_loan);
    *lent = (struct record_loan){
        .loan = { .bytes = outcome->entry.record, .give_back = take_back },
        .outcome = outcome_ref(outcome),
        .key_state = key_state_ref(key_state),
    };
    return &lent->loan;
}

static void send_offer(struct request *request, struct answer_message *answer, struct loan *loan,
                       const struct digest *variant, enum hit_source source, bool is_final)
{
    answer->hit = !request->compiled;
    request->offer.source = source;
    request->offer.compile_us = answer->compile_us;
    request->offer.is_failure = answer->failure.code != 0;

    if (is_final || answer->files.count == 0) {
        answer->files = (struct file_list){ 0 };
        client_send_lending(request->client, MESSAGE_ANSWER, request->id, answer, loan);
        conclude(request);
        return;
    }
    request->tried[request->tried_count++ % REQUEST_TRIED] = *variant;
    request->awaits_verdict = true;
    client_send_lending(request->client, MESSAGE_OFFER, request->id, answer, loan);
}

void request_offer(struct request *request, struct outcome *outcome, bool is_final)
{
    struct answer_message answer = {
        .compile_us = outcome->entry.compile_us,
        .files = outcome->entry.files,
        .record = outcome->entry.record,
        .failure = outcome->failure,
    };
    send_offer(request, &answer, lend_record(request->key_state, outcome), &outcome->variant,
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
    const struct key_state *key_state = request->key_state;
    for (size_t i = 0; i < key_state->known_count; i++) {
        if (!was_tried(request, &key_state->known[i]->variant)) {
            request_offer(request, key_state->known[i], false);
            return true;
        }
    }
    return false;
}

static bool offer_hot(struct request *request)
{
    struct key_state *key_state = request->key_state;
    struct hot_item item;
    for (unsigned way = 0; hot_index_find(key_state->user, &key_state->key, &way, &item);) {
        CLEANUP(arena_free) struct arena arena = { 0 };
        struct entry entry;
        if (was_tried(request, &item.entry.variant) || hot_index_read(&item, &arena, &entry) < 0)
            continue;

        CLEANUP(outcome_unrefp)
        struct outcome *outcome = entry.record.size >= SHARED_RECORD_BYTES
                                      ? outcome_new(key_state->user, &entry, HIT_MEMORY)
                                      : NULL;
        if (outcome) {
            key_state_remember(key_state, outcome);
            request_offer(request, outcome, false);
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

/* Returns false if nothing that is cached will do. */
static bool try_caches(struct request *request)
{
    struct key_state *key_state = request->key_state;
    if (offer_known(request) || offer_hot(request))
        return true;
    if (!key_state->looked_up && !disk_is_stuck()) {
        request_wait_in(request, &key_state->readers);
        key_state_look_up(key_state);
        return true;
    }
    return !key_state->job && sharing_fetch(request);
}

void request_advance(struct request *request)
{
    request_wait_in(request, NULL);
    if (is_compile(request) && toolchain_state() == TOOLCHAIN_UNKNOWN) {
        request_wait_in(request, &awaiting_toolchain);
    } else if (request->mode != GET_COMPILE_AFRESH && try_caches(request)) {
        return;
    } else if (request->mode == GET_BLOB) {
        stats_miss(request->key_state->user, request->target, now_us() - request->started_us);
        stats_count(request->key_state->user, request->target, request_miss_reason(request), 1);
        request_fail(request, -ENOENT, "there is no such blob");
    } else {
        job_join(request);
    }
}

void request_advance_all(struct request **list)
{
    /* Those that come back to the list wait for the next time. */
    struct request *due = NULL;
    while (*list)
        request_wait_in(*list, &due);
    while (due)
        request_advance(due);
}

void request_toolchain_settled(void)
{
    request_advance_all(&awaiting_toolchain);
}

void request_start(struct client *client, uint32_t id, const struct get_message *get)
{
    if (!client_admit_request(client, id))
        return;

    struct request *request = NEW(struct request);
    request->id = id;
    request->client = client;
    request->key_state = key_state_get(client->user, &get->key);
    request->mode = get->mode;
    request->priority = get->priority;
    request->lease_ms = get->lease_ms;
    request->started_us = now_us();
    memcpy(request->target, get->target, strnlen(get->target, LIMIT_LABEL_BYTES));
    HASH_ADD(hh, client->requests, id, sizeof(id), request);
    client->user->requests++;
    request_advance(request);
}

int request_take_verdict(struct request *request, struct verdict_message *verdict)
{
    if (!request->awaits_verdict)
        return -EBADMSG;
    request->awaits_verdict = false;

    if (!verdict->holds) {
        request->compiled = false;
        request_advance(request);
        return 0;
    }
    if (verdict->renewed.count > 0 && !request->offer.is_failure)
        key_state_restamp(request->key_state, &verdict->renewed);
    conclude(request);
    return 0;
}

bool request_fail_for_input(struct request *request, const struct job *job)
{
    if (!request->input_refusal.code || (job && job->input))
        return false;
    request_fail(request, request->input_refusal.code, request->input_refusal.text);
    return true;
}

int request_take_input(struct request *request, struct frame *frame)
{
    if (!is_compile(request) || request->input || request->input_refusal.code)
        return -EBADMSG;

    const char *problem = USER_MEMORY_TEXT;
    int r = user_holds_too_much(request->key_state->user)
                ? JITC_ERROR_LIMIT
                : input_new(request->key_state->user, frame->body, &request->input, &problem);
    if (r < 0)
        request->input_refusal = (struct error_message){ r, problem };
    if (request->job && !request_fail_for_input(request, request->job))
        job_take_input(request->job, request->input);
    return 0;
}
