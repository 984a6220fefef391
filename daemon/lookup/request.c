#include "daemon/lookup/request.h"

#include "daemon/disk.h"
#include "daemon/lookup/hot_index.h"
#include "daemon/jobs/job.h"
#include "daemon/lookup/sharing.h"
#include "daemon/jobs/toolchain.h"

#include <sys/param.h>
#include <utlist.h>

/* A record this large is sent from its outcome, not copied for each client. */
#define LENT_RECORD_BYTES (8 * KIB)
/* One this large is copied out of the hot index once, for all who ask while it is being sent. */
#define SHARED_RECORD_BYTES (1 * MIB)

struct record_loan {
    struct loan loan;
    struct outcome *outcome;
    struct topic *topic;
};

static struct request *awaiting_toolchain;

static bool is_compile(const struct request *request)
{
    return request->mode == GET_COMPILE || request->mode == GET_COMPILE_AFRESH;
}

void request_wait_in(struct request *request, struct request **list)
{
    if (request->list == &request->topic->readers)
        session_count_lookup(request->session, -1);
    if (request->list)
        DL_DELETE(*request->list, request);

    request->list = list;
    if (list)
        DL_APPEND(*list, request);
    if (list == &request->topic->readers)
        session_count_lookup(request->session, 1);
}

void request_free(struct request *request)
{
    request_wait_in(request, NULL);
    if (request->job)
        job_leave(MOVE(request->job), request);
    HASH_DEL(request->session->requests, request);
    request->session->user->requests--;
    input_unref(request->input);
    topic_unref(request->topic);
    free(request);
}

void request_fail(struct request *request, int code, const char *text)
{
    session_fail(request->session, request->id, code, text);
    request_free(request);
}

const char *request_miss_reason(const struct request *request)
{
    if (request->mode == GET_COMPILE_AFRESH)
        return "miss.no_cache";
    if (request->topic->damaged)
        return "miss.damaged";
    if (request->tried_count > 0)
        return "miss.file_changed";
    return request->topic->outdated ? "miss.toolchain_changed" : "miss.new";
}

static void conclude(struct request *request)
{
    if (!request->compiled && !request->offer.is_failure)
        usage_hits(request->topic->user, request->target, &request->topic->key,
                   request->offer.source, 1, request->offer.compile_us,
                   now_us() - request->started_us);
    request_free(request);
}

static void take_back(struct loan *loan)
{
    struct record_loan *lent = CONTAINER_OF(loan, struct record_loan, loan);
    outcome_unref(lent->outcome);
    topic_unref(lent->topic);
    free(lent);
}

static struct loan *lend_record(struct topic *topic, struct outcome *outcome)
{
    if (outcome->entry.record.size < LENT_RECORD_BYTES)
        return NULL;
    struct record_loan *lent = NEW(struct record_loan);
    *lent = (struct record_loan){
        .loan = { .bytes = outcome->entry.record, .give_back = take_back },
        .outcome = outcome_ref(outcome),
        .topic = topic_ref(topic),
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
        session_send_lending(request->session, MESSAGE_ANSWER, request->id, answer, loan);
        conclude(request);
        return;
    }
    request->tried[request->tried_count++ % REQUEST_TRIED] = *variant;
    request->awaits_verdict = true;
    session_send_lending(request->session, MESSAGE_OFFER, request->id, answer, loan);
}

void request_offer(struct request *request, struct outcome *outcome, bool is_final)
{
    struct answer_message answer = {
        .compile_us = outcome->entry.compile_us,
        .files = outcome->entry.files,
        .record = outcome->entry.record,
        .failure = outcome->failure,
    };
    send_offer(request, &answer, lend_record(request->topic, outcome), &outcome->variant,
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
    const struct topic *topic = request->topic;
    for (size_t i = 0; i < topic->known_count; i++) {
        if (!was_tried(request, &topic->known[i]->variant)) {
            request_offer(request, topic->known[i], false);
            return true;
        }
    }
    return false;
}

static bool offer_hot(struct request *request)
{
    struct topic *topic = request->topic;
    struct hot_item item;
    for (unsigned way = 0; hot_index_find(topic->user, &topic->key, &way, &item);) {
        CLEANUP(arena_free) struct arena arena = { 0 };
        struct entry entry;
        if (was_tried(request, &item.entry.variant) || hot_index_read(&item, &arena, &entry) < 0)
            continue;

        CLEANUP(outcome_unrefp)
        struct outcome *outcome = entry.record.size >= SHARED_RECORD_BYTES
                                      ? outcome_new(topic->user, &entry, HIT_MEMORY)
                                      : NULL;
        if (outcome) {
            topic_remember(topic, outcome);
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
    struct topic *topic = request->topic;
    if (offer_known(request) || offer_hot(request))
        return true;
    if (!topic->looked_up && !disk_is_stuck()) {
        request_wait_in(request, &topic->readers);
        topic_look_up(topic);
        return true;
    }
    return !topic->job && sharing_fetch(request);
}

void request_advance(struct request *request)
{
    request_wait_in(request, NULL);
    if (is_compile(request) && toolchain_state() == TOOLCHAIN_UNKNOWN) {
        request_wait_in(request, &awaiting_toolchain);
    } else if (request->mode != GET_COMPILE_AFRESH && try_caches(request)) {
        return;
    } else if (request->mode == GET_BLOB) {
        usage_miss(request->topic->user, request->target, now_us() - request->started_us);
        usage_count(request->topic->user, request->target, request_miss_reason(request), 1);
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

void request_start(struct session *session, uint32_t id, const struct get_message *get)
{
    if (!session_admit_request(session, id))
        return;

    struct request *request = NEW(struct request);
    request->id = id;
    request->session = session;
    request->topic = topic_get(session->user, &get->key);
    request->mode = get->mode;
    request->priority = get->priority;
    request->lease_ms = get->lease_ms;
    request->started_us = now_us();
    memcpy(request->target, get->target, strnlen(get->target, LIMIT_LABEL_BYTES));
    HASH_ADD(hh, session->requests, id, sizeof(id), request);
    session->user->requests++;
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
        topic_restamp(request->topic, &verdict->renewed);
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
    int r = user_holds_too_much(request->topic->user)
                ? JITC_ERROR_LIMIT
                : input_new(request->topic->user, frame->body, &request->input, &problem);
    if (r < 0)
        request->input_refusal = (struct error_message){ r, problem };
    if (request->job && !request_fail_for_input(request, request->job))
        job_take_input(request->job, request->input);
    return 0;
}
