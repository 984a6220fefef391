#include "daemon/server/put.h"

#include "daemon/disk.h"
#include "daemon/jobs/lease.h"
#include "daemon/lookup/write_behind.h"

struct late_reply {
    struct disk_task task;
    struct client *client;
    uint32_t id;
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

static int keep(struct user *user, struct entry *entry, bool is_import, const char **ret_problem)
{
    CLEANUP(input_unrefp) struct input *input = NULL;
    CLEANUP(inclusions_free) struct inclusions inclusions = { 0 };
    entry->origin = ORIGIN_CLIENT;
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
    client_send(reply->client, MESSAGE_OK, reply->id, NULL);
    client_unref(reply->client);
    free(reply);
}

static void take(struct client *client, uint32_t id, struct entry *entry, bool is_import)
{
    const char *problem = find_fault(entry);
    int r = problem ? -EINVAL : 0;
    if (r == 0 && user_holds_too_much(client->user)) {
        problem = USER_MEMORY_TEXT;
        r = JITC_ERROR_LIMIT;
    }
    if (r == 0)
        r = keep(client->user, entry, is_import, &problem);

    if (r < 0) {
        client_fail(client, id, r, problem);
    } else if (!disk_is_behind()) {
        client_send(client, MESSAGE_OK, id, NULL);
    } else {
        struct late_reply *reply = NEW(struct late_reply);
        *reply =
            (struct late_reply){ .task.done = reply_late, .client = client_ref(client), .id = id };
        disk_write(&reply->task);
    }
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
