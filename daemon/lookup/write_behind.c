#include "daemon/lookup/write_behind.h"

#include "daemon/disk.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/lookup/hot_index.h"
#include "daemon/lookup/sharing.h"
#include "daemon/loop.h"

#define BEHIND_BYTES (32 * MIB)

struct pending_write {
    struct disk_task task;
    struct store_change change;
    struct key_state
        *key_state; /* stays, so that the entry is found there until the store has it */
    struct outcome *outcome;
    struct input *input;
    struct inclusions inclusions;
    const char *miss_reason;
    size_t bytes;
    size_t held_bytes;
};

static size_t unwritten_bytes;

bool keep_is_behind(void)
{
    return unwritten_bytes > BEHIND_BYTES;
}

/* The client named the key. Hashing its request again is put off until here, off the loop. */
static void check_key(struct disk_task *task)
{
    struct pending_write *pending = CONTAINER_OF(task, struct pending_write, task);
    if (!pending->input)
        return;
    struct digest key = request_key(&pending->input->request);
    if (!digest_equal(&key, &pending->change.entry.key)) {
        pending->change.result = -EBADMSG;
        task->change_count = 0;
    }
}

static const char *exact_reason(const char *reason, enum store_relation relation)
{
    if (!string_equal(reason, "miss.new") || relation == RELATION_NONE)
        return reason;
    return relation == RELATION_OPTIONS_CHANGED ? "miss.options_changed" : "miss.source_changed";
}

static void written(struct disk_task *task)
{
    struct pending_write *pending = CONTAINER_OF(task, struct pending_write, task);
    struct user *user = pending->key_state->user;
    const struct entry *entry = &pending->change.entry;

    if (pending->change.result < 0)
        stats_count(user, entry->target, "unstored", 1);
    if (pending->change.result == -EBADMSG)
        hot_index_remove(user, &entry->key, NULL);
    else
        sharing_publish(pending->key_state, &pending->outcome->entry);
    if (pending->miss_reason)
        stats_count(user, entry->target,
                    exact_reason(pending->miss_reason, pending->change.relation), 1);

    unwritten_bytes -= pending->bytes;
    user_hold(user, &pending->held_bytes, 0);
    inclusions_free(&pending->inclusions);
    input_unref(pending->input);
    outcome_unref(pending->outcome);
    key_state_unref(pending->key_state);
    free(pending);
}

void write_behind_add(struct key_state *key_state, struct outcome *outcome,
                      const struct write_behind_options *options)
{
    if (toolchain_accepts(&outcome->entry.toolchain)) {
        key_state_remember(key_state, outcome);
        hot_index_remove(key_state->user, &key_state->key, &outcome->variant);
        if (!options || !options->is_import)
            hot_index_add(key_state->user, &outcome->entry);
    }

    struct pending_write *pending = NEW(struct pending_write);
    *pending = (struct pending_write){
        .task = { .work = check_key,
                  .done = written,
                  .changes = &pending->change,
                  .change_count = 1 },
        .change = { .type = STORE_PUT, .entry = outcome->entry },
        .key_state = key_state_ref(key_state),
        .outcome = outcome_ref(outcome),
        .miss_reason = options ? options->miss_reason : NULL,
    };
    struct entry *entry = &pending->change.entry;
    if (options && options->input) {
        pending->input = input_ref(options->input);
        pending->inclusions = *options->inclusions;
        *options->inclusions = (struct inclusions){ 0 };
        entry->request = pending->input->encoded;
        entry->files = inclusions_list(&pending->inclusions);
    }
    user_hold(key_state->user, &pending->held_bytes, pending->inclusions.bytes);
    pending->bytes = pending->inclusions.bytes + entry->request.size + entry->record.size;
    unwritten_bytes += pending->bytes;

    /* This write may evict, and must know what was used lately. */
    hot_index_harvest();
    stats_flush_touches();
    disk_write(&pending->task);
}
