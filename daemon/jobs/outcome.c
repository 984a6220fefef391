#include "daemon/jobs/outcome.h"

#include "daemon/loop.h"
#include "proto/format/record.h"

static size_t size_of(const struct entry *entry)
{
    size_t size =
        KIB + entry->record.size + strlen(entry->name ?: "") + strlen(entry->options ?: "");
    for (size_t i = 0; i < entry->files.count; i++)
        size += sizeof(struct file_ref) + strlen(entry->files.files[i].path);
    return size;
}

struct outcome *outcome_adopt(struct user *user, const struct entry *entry, enum hit_source source,
                              struct arena *arena)
{
    struct outcome *outcome = NEW(struct outcome);
    *outcome = (struct outcome){
        .references = 1,
        .user = user,
        .arena = *arena,
        .entry = *entry,
        .variant = file_list_digest(&entry->files),
        .source = source,
    };
    *arena = (struct arena){ 0 };
    outcome->entry.uid = user->uid;
    user_hold(user, &outcome->held_bytes, size_of(entry));
    return outcome;
}

struct outcome *outcome_new(struct user *user, const struct entry *entry, enum hit_source source)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct entry slim = *entry;
    slim.record = slim.request = span_of(NULL, 0);
    slim.files.files = (void *)arena_copy(&arena, entry->files.files,
                                          entry->files.count * sizeof(struct file_ref));
    if (!slim.files.files)
        return NULL;
    file_list_forget_contents(&slim.files);

    struct entry copy;
    if (schema_copy(&entry_schema, &slim, &arena, &copy) < 0)
        return NULL;
    copy.record =
        span_of(arena_copy(&arena, entry->record.data, entry->record.size), entry->record.size);
    return copy.record.data ? outcome_adopt(user, &copy, source, &arena) : NULL;
}

struct outcome *outcome_ref(struct outcome *outcome)
{
    outcome->references++;
    return outcome;
}

void outcome_unref(struct outcome *outcome)
{
    if (!outcome || --outcome->references > 0)
        return;
    user_hold(outcome->user, &outcome->held_bytes, 0);
    arena_free(&outcome->arena);
    free(outcome);
}

bool outcome_record_is_sound(struct span record, bool *ret_rejected)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct record parsed;
    jitc_program program;
    if (record_parse(record, &parsed) < 0 || record_program(&parsed, &arena, &program) < 0)
        return false;

    size_t size = parsed.binary.size;
    for (size_t i = 0; i < program.kernel_count; i++) {
        const jitc_kernel *kernel = program.kernels[i];
        if (kernel->code_offset > size || kernel->code_size > size - kernel->code_offset ||
            kernel->descriptor_offset > size)
            return false;
    }
    *ret_rejected = parsed.rejected;
    return true;
}
