#include "daemon/server/put.h"

#include "daemon/disk.h"
#include "daemon/jobs/lease.h"
#include "daemon/lookup/programs.h"
#include "daemon/lookup/write_behind.h"

struct late_reply {
    struct disk_task task;
    struct client *client;
    uint32_t id;
    struct error_message refusal;
    size_t held_bytes;

    /* These are set if the reply is to a removal. */
    struct key_state *removing;
    struct store_change removal;
    char driver[LIMIT_LABEL_BYTES + 1];
};

static const char *find_fault(struct entry *entry)
{
    if (entry->kind != ENTRY_COMPILED && entry->kind != ENTRY_BLOB)
        return "only compiled entries and blobs can be stored";
    if ((entry->kind == ENTRY_BLOB) != digest_is_zero(&entry->toolchain))
        return "a compiled entry must name its toolchain, and a blob none";
    if (strlen(entry->target) > LIMIT_LABEL_BYTES || entry->files.count > LIMIT_INCLUDE_FILES ||
        strlen(entry->name) + strlen(entry->options) > LIMIT_OPTIONS_BYTES ||
        entry->record.size > LIMIT_RECORD_BYTES + KIB)
        return "the entry is past the limits of a request";
    if (!outcome_record_is_sound(entry->record, &entry->rejected))
        return "the entry is malformed";
    return NULL;
}

/* An import's stamps are gone, so its files keep the identities that they came with. */
static int copy_inputs(struct user *user, struct entry *entry, struct input **ret_input,
                       struct inclusions *inclusions, const char **ret_problem)
{
    CLEANUP(input_unrefp) struct input *input = NULL;
    int r = input_new(user, entry->request, &input, ret_problem);
    for (size_t i = 0; r == 0 && i < entry->files.count; i++) {
        struct file_ref file = entry->files.files[i];
        r = inclusions_add(inclusions, &(struct file_list){ &file, 1 }, ret_problem);
        if (r == 0)
            inclusions_list(inclusions).files[i].identity = entry->files.files[i].identity;
    }
    if (r == 0)
        *ret_input = MOVE(input);
    return r;
}

static int keep(struct client *client, struct entry *entry, bool is_import,
                const char **ret_problem)
{
    struct user *user = client->user;
    CLEANUP(input_unrefp) struct input *input = NULL;
    CLEANUP(inclusions_free) struct inclusions inclusions = { 0 };
    entry->origin = is_import ? ORIGIN_IMPORT : ORIGIN_CLIENT;
    if (entry->kind == ENTRY_COMPILED) {
        file_list_forget_stamps(&entry->files);
        int r = entry->request.size > 0 ? copy_inputs(user, entry, &input, &inclusions, ret_problem)
                                        : 0;
        if (r < 0)
            return r;
    }

    CLEANUP(key_state_unrefp) struct key_state *state = key_state_get(user, &entry->key);
    CLEANUP(outcome_unrefp) struct outcome *outcome = outcome_new(user, entry, HIT_SHARED);
    *ret_problem = "the daemon is out of memory";
    if (!outcome)
        return -ENOMEM;

    write_behind_add(state, outcome,
                     (struct write_behind_options){
                         .input = input, .inclusions = &inclusions, .is_import = is_import });
    if (!is_import)
        programs_note_blob(client, entry);
    if (!is_import && entry->compile_us > 0) {
        stats_count(user, entry->target, COUNTER_COMPILES, 1);
        stats_count(user, entry->target, COUNTER_COMPILE_US, entry->compile_us);
    }
    if (entry->kind == ENTRY_BLOB)
        lease_fulfil(&state->id, outcome);
    outcome->source = HIT_MEMORY;
    return 0;
}

static void reply_late(struct disk_task *task)
{
    struct late_reply *reply = CONTAINER_OF(task, struct late_reply, task);
    if (reply->removing) {
        key_state_end_removal(reply->removing);
        key_state_unref(reply->removing);
    }
    if (reply->removal.result < 0)
        client_fail(reply->client, reply->id, reply->removal.result,
                    "the store cannot remove the blob; `jitcctl doctor` says more");
    else if (reply->refusal.code < 0)
        client_fail(reply->client, reply->id, reply->refusal.code, reply->refusal.text);
    else
        client_send(reply->client, MESSAGE_OK, reply->id, NULL);
    user_hold(reply->client->user, &reply->held_bytes, 0);
    client_unref(reply->client);
    free(reply);
}

/* Replies once the writes that are waiting have been made. */
static void reply_after_writes(struct client *client, uint32_t id)
{
    struct late_reply *reply = NEW(struct late_reply);
    *reply = (struct late_reply){ .task.done = reply_late, .client = client_ref(client), .id = id };
    disk_write(&reply->task);
}

/* Returns whether @entry may be kept. If not, the client has been told why. */
static bool admit(struct client *client, uint32_t id, struct entry *entry)
{
    const char *problem = find_fault(entry);
    bool is_over_limit = user_holds_too_much(client->user);
    if (problem || is_over_limit)
        client_fail(client, id, problem ? -EINVAL : JITC_ERROR_LIMIT, problem ?: USER_MEMORY_TEXT);
    return !problem && !is_over_limit;
}

static void take(struct client *client, uint32_t id, struct entry *entry, bool is_import)
{
    if (!admit(client, id, entry))
        return;
    const char *problem;
    int r = keep(client, entry, is_import, &problem);
    if (r < 0)
        client_fail(client, id, r, problem);
    else if (disk_is_behind())
        reply_after_writes(client, id);
    else
        client_send(client, MESSAGE_OK, id, NULL);
}

/* The reply waits for the store, so that a blob that was removed does not outlive a crash. */
static struct late_reply *remove_blobs(struct client *client, uint32_t id,
                                       const struct entry *entry)
{
    struct late_reply *reply = NEW(struct late_reply);
    *reply = (struct late_reply){
        .task = { .done = reply_late, .changes = &reply->removal, .change_count = 1 },
        .client = client_ref(client),
        .id = id,
        .removing = key_state_get(client->user, &entry->key),
        .removal = { .type = STORE_REMOVE,
                     .entry = { .uid = client->user->uid,
                                .key = entry->key,
                                .target = reply->driver } },
    };
    memcpy(reply->driver, entry->target, strnlen(entry->target, LIMIT_LABEL_BYTES));
    user_hold(client->user, &reply->held_bytes, sizeof(*reply) + sizeof(*reply->removing));
    key_state_begin_removal(reply->removing);
    disk_write(&reply->task);
    return reply;
}

void put_take(struct client *client, uint32_t id, union message *message)
{
    /* Only a worker makes compiled entries here, so a client's is an import whatever it says. */
    take(client, id, &message->put, message->put.kind != ENTRY_BLOB);
}

void put_take_import(struct client *client, uint32_t id, union message *message)
{
    take(client, id, &message->put, true);
}

void put_take_removal(struct client *client, uint32_t id, union message *message)
{
    if (user_holds_too_much(client->user))
        client_fail(client, id, JITC_ERROR_LIMIT, USER_MEMORY_TEXT);
    else
        remove_blobs(client, id, &message->put);
}

void put_take_replacement(struct client *client, uint32_t id, union message *message)
{
    struct entry *entry = &message->put;
    if (entry->kind != ENTRY_BLOB) {
        client_fail(client, id, -EINVAL, "only a blob can be replaced");
    } else if (admit(client, id, entry)) {
        struct error_message *refusal = &remove_blobs(client, id, entry)->refusal;
        refusal->code = keep(client, entry, false, &refusal->text);
    }
}
