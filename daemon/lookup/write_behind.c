#include "daemon/lookup/write_behind.h"

#include "daemon/disk.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/lookup/hot_index.h"
#include "daemon/loop.h"

struct pending_write {
    struct disk_task task;
    struct store_change change;
    struct key_state *state; /* the entry is found there until the store has it */
    struct outcome *outcome;
    struct input *input;
    struct inclusions inclusions;
    const char *miss_reason;
    size_t held_bytes;
};

/* The key is the client's word, so its request is hashed again. That is done here, off the loop. */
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
    if (!string_equal(reason, COUNTER_MISS "new") || relation == RELATION_NONE)
        return reason;
    return relation == RELATION_OPTIONS_CHANGED ? COUNTER_MISS "options_changed"
                                                : COUNTER_MISS "source_changed";
}

static void written(struct disk_task *task)
{
    struct pending_write *pending = CONTAINER_OF(task, struct pending_write, task);
    struct user *user = pending->state->user;
    const struct entry *entry = &pending->change.entry;

    if (pending->change.result < 0)
        stats_count(user, entry->target, COUNTER_UNSTORED, 1);
    /* An import is not published, because the cluster's secret must not vouch for it. */
    if (pending->change.result == -EBADMSG)
        hot_index_remove(user, &entry->key, NULL);
    else if (!pending->change.is_copy)
        sharing_publish(&pending->state->sharing, &pending->outcome->entry,
                        pending->change.was_removed,
                        pending->change.result < 0 ? UPLOAD_UNSTORED : UPLOAD_STORED);
    if (pending->miss_reason)
        stats_count(user, entry->target,
                    exact_reason(pending->miss_reason, pending->change.relation), 1);

    user_hold(user, &pending->held_bytes, 0);
    inclusions_free(&pending->inclusions);
    input_unref(pending->input);
    outcome_unref(pending->outcome);
    key_state_unref(pending->state);
    free(pending);
}

void write_behind_add(struct key_state *state, struct outcome *outcome,
                      struct write_behind_options options)
{
    if (toolchain_accepts(&outcome->entry.toolchain)) {
        key_state_remember(state, outcome);
        hot_index_remove(state->user, &state->id.key, &outcome->variant);
        if (!options.is_import && !options.is_guess)
            hot_index_add(state->user, &outcome->entry);
    }

    struct pending_write *pending = NEW(struct pending_write);
    *pending = (struct pending_write){
        .task = { .work = check_key,
                  .done = written,
                  .changes = &pending->change,
                  .change_count = 1 },
        .change = { .type = STORE_PUT,
                    .entry = outcome->entry,
                    .is_copy = options.is_import || outcome->entry.origin == ORIGIN_REMOTE },
        .state = key_state_ref(state),
        .outcome = outcome_ref(outcome),
        .miss_reason = options.miss_reason,
    };
    struct entry *entry = &pending->change.entry;
    if (options.input) {
        pending->input = input_ref(options.input);
        pending->inclusions = *options.inclusions;
        *options.inclusions = (struct inclusions){ 0 };
        entry->request = pending->input->encoded;
        entry->files = inclusions_list(&pending->inclusions);
    }
    user_hold(state->user, &pending->held_bytes, pending->inclusions.bytes);
    pending->task.bytes = pending->inclusions.bytes + entry->request.size + entry->record.size;

    /* This write may evict, and must know what was used lately. */
    hot_index_harvest();
    stats_flush_touches();
    disk_write(&pending->task);
}

bool write_behind_add_remote(struct key_state *state, const struct entry *entry, bool is_guess)
{
    CLEANUP(outcome_unrefp) struct outcome *outcome = outcome_new(state->user, entry, HIT_REMOTE);
    if (!outcome || key_state_knows(state, &outcome->variant) ||
        !outcome_record_is_sound(outcome->entry.record, &outcome->entry.rejected))
        return false;
    outcome->entry.origin = ORIGIN_REMOTE;
    write_behind_add(state, outcome, (struct write_behind_options){ .is_guess = is_guess });
    return true;
}
