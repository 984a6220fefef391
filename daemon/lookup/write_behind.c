#include "daemon/lookup/write_behind.h"

#include "daemon/disk.h"
#include "daemon/lookup/hot_index.h"
#include "daemon/loop.h"
#include "daemon/lookup/sharing.h"
#include "daemon/jobs/toolchain.h"

#define BEHIND_BYTES (32 * MIB)

struct keeping {
    struct disk_task task;
    struct store_change change;
    struct topic *topic; /* stays, so that the entry is found there until the store has it */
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
    struct keeping *keeping = CONTAINER_OF(task, struct keeping, task);
    if (!keeping->input)
        return;
    struct digest key = request_key(&keeping->input->request);
    if (!digest_equal(&key, &keeping->change.entry.key)) {
        keeping->change.result = -EBADMSG;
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
    struct keeping *keeping = CONTAINER_OF(task, struct keeping, task);
    struct user *user = keeping->topic->user;
    const struct entry *entry = &keeping->change.entry;

    if (keeping->change.result < 0)
        usage_count(user, entry->target, "unstored", 1);
    if (keeping->change.result == -EBADMSG)
        hot_index_remove(user, &entry->key, NULL);
    else
        sharing_publish(keeping->topic, &keeping->outcome->entry);
    if (keeping->miss_reason)
        usage_count(user, entry->target,
                    exact_reason(keeping->miss_reason, keeping->change.relation), 1);

    unwritten_bytes -= keeping->bytes;
    user_hold(user, &keeping->held_bytes, 0);
    inclusions_free(&keeping->inclusions);
    input_unref(keeping->input);
    outcome_unref(keeping->outcome);
    topic_unref(keeping->topic);
    free(keeping);
}

void keep_entry(struct topic *topic, struct outcome *outcome, const struct keep_options *options)
{
    if (toolchain_accepts(&outcome->entry.toolchain)) {
        topic_remember(topic, outcome);
        hot_index_remove(topic->user, &topic->key, &outcome->variant);
        if (!options || !options->is_import)
            hot_index_add(topic->user, &outcome->entry);
    }

    struct keeping *keeping = NEW(struct keeping);
    *keeping = (struct keeping){
        .task = { .work = check_key,
                  .done = written,
                  .changes = &keeping->change,
                  .change_count = 1 },
        .change = { .type = STORE_PUT, .entry = outcome->entry },
        .topic = topic_ref(topic),
        .outcome = outcome_ref(outcome),
        .miss_reason = options ? options->miss_reason : NULL,
    };
    struct entry *entry = &keeping->change.entry;
    if (options && options->input) {
        keeping->input = input_ref(options->input);
        keeping->inclusions = *options->inclusions;
        *options->inclusions = (struct inclusions){ 0 };
        entry->request = keeping->input->encoded;
        entry->files = inclusions_list(&keeping->inclusions);
    }
    user_hold(topic->user, &keeping->held_bytes, keeping->inclusions.bytes);
    keeping->bytes = keeping->inclusions.bytes + entry->request.size + entry->record.size;
    unwritten_bytes += keeping->bytes;

    /* This write may evict, and must know what was used lately. */
    hot_index_harvest();
    usage_flush_touches();
    disk_write(&keeping->task);
}
