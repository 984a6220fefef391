#include "client/dropin/rtc/pch.h"

#include "client/dropin/core/lock.h"
#include "client/dropin/rtc/arguments.h"
#include "proto/format/file_list.h"

#include <fcntl.h>

/* What the process's compiles with -pch have read. */
static struct {
    struct string_set inputs, opened;
    ARRAY(struct file_ref) states; /* of @inputs, in their order */
    struct digest headers;         /* those in memory, which have to be the same for all */
    bool has_compiled, is_stale;
} seen;
DEFINE_LOCK(seen)

/* The compiles whose files are not in @seen: those that still run, and those that had no watch. */
static _Atomic unsigned unseen_count;

bool pch_is_asked_for(int count, const char *const *options)
{
    static const struct option_rule rules[] = { { "pch", OPTION_HAS_EFFECTS }, { 0 } };
    unsigned kinds = option_kinds_in_line(rules, getenv("NVRTC_APPEND_FLAGS"));
    for (int i = 0; options && i < count; i++)
        kinds |= options[i] ? option_kinds(rules, options[i]) : 0;
    return kinds;
}

static struct digest digest_of_headers(const struct rtc_call *creation)
{
    const uintptr_t *lists = &creation->args[argument_index(creation->function, 'l')];
    struct hasher hasher;
    hasher_init(&hasher);
    for (size_t i = 0; i < 2 * creation->list_length; i++)
        hasher_add_string(&hasher, ((const char *const *)lists[i % 2])[i / 2]);
    return hasher_finish(&hasher);
}

static struct file_ref state_of(const char *path)
{
    struct file_ref file = { 0 };
    file_probe(AT_FDCWD, path, SIZE_MAX, NULL, &file);
    file.path = path;
    return file;
}

static bool has_changed(const struct file_ref *before)
{
    if (before->stamp.trust != STAMP_UNTRUSTED && file_stamp_matches(AT_FDCWD, before))
        return false;
    struct file_ref now = state_of(before->path);
    return now.kind != before->kind ||
           (now.kind == FILE_REGULAR && !digest_equal(&now.digest, &before->digest));
}

/* Gives @watch the files of the earlier compiles, and notes its own for the later ones. */
static void exchange_files(struct watch *watch)
{
    for (size_t i = 0; i < seen.states.count; i++) {
        const char *path = seen.states.items[i].path;
        bool was_opened = string_set_has(&seen.opened, span_of_string(path));
        watch->observer.on_path(&watch->observer, was_opened ? ACCESS_READ : ACCESS_LOOK, path);
        seen.is_stale |= has_changed(&seen.states.items[i]);
    }

    STRING_SET_FOREACH(&watch->opened, item)
    string_set_add(&seen.opened, span_of_string(item->text));
    STRING_SET_FOREACH(&watch->inputs, item)
    string_set_add(&seen.inputs, span_of_string(item->text));
    size_t index = 0;
    STRING_SET_FOREACH(&seen.inputs, item)
    if (index++ >= seen.states.count)
        ARRAY_ADD(&seen.states, state_of(item->text));
    seen.is_stale |= seen.inputs.failed || seen.opened.failed || seen.states.failed;
}

int pch_compile(any_function *real, const uintptr_t *args, struct watch *watch)
{
    unseen_count++;
    int status = (int)call_with(real, args);
    if (!watch)
        return status;

    const struct rtc_call *call = CONTAINER_OF(watch, struct rtc_call, build.watch);
    struct digest headers = digest_of_headers(call->program->first);
    lock_seen();
    exchange_files(watch);
    seen.is_stale |= seen.has_compiled && !digest_equal(&seen.headers, &headers);
    seen.headers = headers;
    seen.has_compiled = true;
    if (--unseen_count > 0 || seen.is_stale)
        watch->doubt = "a precompiled header may be out of date";
    unlock_seen();
    return status;
}
