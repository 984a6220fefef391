#include "client/dropin/core/cached.h"

#include "client/dropin/core/options.h"
#include "client/dropin/core/service.h"
#include "client/lib/call.h"
#include "client/lib/history.h"
#include "proto/format/record.h"
#include "proto/format/request.h"
#include "proto/limits.h"

#include <fcntl.h>
#include <inttypes.h>

/* A holder that is stopped, say in a debugger, keeps the others waiting no longer than this. */
#define LEASE_MS (120 * 1000)
#define WAIT_MS (LEASE_MS + 10 * 1000)

/* The disk or the remote may keep an urgent build waiting no longer than this. */
#define URGENT_WAIT_MS 500

/* A hit that takes longer than this was probably still being built. */
#define PROMPT_US (20 * US_PER_MS)

#define OTHER_CONDITIONS "the compiler's environment differs"
#define DAMAGED "the stored result is damaged"
#define STALE "a file changed during the build, or could not be read"
#define NOT_STORED "the result could not be stored"

struct envelope {
    struct conditions conditions;
    struct span payload;
    bool is_from_ticket; /* whoever waited for it waited for a helper, not for a process like itself
                          */
};

/* clang-format off */
#define SCHEMA_TYPE struct envelope
DEFINE_SCHEMA(envelope_schema,
    FIELD(STRUCT, conditions, .schema = &conditions_schema),
    FIELD_SPAN(payload),
    FIELD(BOOL, is_from_ticket));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct cached_ticket
DEFINE_SCHEMA(cached_ticket_schema,
    FIELD(STRUCT, entry, .schema = &entry_schema),
    FIELD(STRUCT, conditions, .schema = &conditions_schema));
#undef SCHEMA_TYPE
/* clang-format on */

static _Atomic bool has_waited;

void cached_free(struct cached_build *build)
{
    jitc_lease_free(build->lease);
    jitc_result_free(build->result);
    watch_free(&build->watch);
    source_free(&build->source);
    arena_free(&build->arena);
}

const char *cached_start_key(struct cached_build *build, unsigned kinds, struct hasher *ret_key)
{
    /* The outer build has to see the files that this one reads, which a hit would hide. */
    if (hooks_are_observed())
        return "the build is part of another compiler's";
    if (!build->compiler)
        return REASON_UNIDENTIFIED;
    if (kinds & OPTION_HAS_EFFECTS)
        return REASON_SIDE_EFFECTS;

    compiler_start_key(build->compiler, ret_key);
    if (kinds & OPTION_USES_DIRECTORY) {
        CLEANUP(freep) char *directory = get_current_dir_name();
        if (!directory)
            return "the working directory is gone";
        hasher_add_string(ret_key, directory);
    }
    return NULL;
}

void cached_discard(struct cached_build *build, const char *reason)
{
    jitc_count_unused(service_client(), build->result, reason, true);
    jitc_result_free(MOVE(build->result));
    build->unused = reason;
}

static jitc_blob_key blob_key(const struct cached_build *build, struct span key)
{
    return JITC_BLOB_KEY(.data = key.data, .size = key.size, .driver = build->traits->name,
                         .name = build->name,
                         .timeout_ms = build->is_urgent ? URGENT_WAIT_MS : WAIT_MS,
                         .lease_ms = LEASE_MS);
}

/* Gets a result or a lease. */
static const char *acquire(struct cached_build *build, struct span key)
{
    jitc_client *client = service_client();
    if (!client)
        return REASON_NO_DAEMON;

    jitc_blob_key wanted = blob_key(build, key);
    int r = build->is_urgent ? client_get_blob(client, &wanted, GET_BLOB, &build->result)
                             : jitc_blob_acquire(client, &wanted, &build->result, &build->lease);
    if (build->is_urgent && (r == -ENOENT || r == -ETIMEDOUT))
        return "the call asked not to compile";
    if (r < 0) {
        service_note_failure(r);
        return r == JITC_ERROR_UNAVAILABLE ? REASON_NO_DAEMON : "the daemon failed";
    }
    build->entry_key = request_scoped_blob_key(NULL, key);
    build->leased_us = clock_us(CLOCK_REALTIME_COARSE);
    return NULL;
}

static const char *open_envelope(struct cached_build *build, uint64_t waited_us)
{
    struct span blob;
    struct envelope envelope;
    blob.data = jitc_result_binary(build->result, &blob.size);
    if (schema_decode(&envelope_schema, blob, &build->arena, &envelope) < 0)
        return DAMAGED;
    build->conditions = envelope.conditions;
    build->payload = envelope.payload;
    if (waited_us > PROMPT_US && !envelope.is_from_ticket)
        has_waited = true;
    return NULL;
}

static bool remove_result(const struct cached_build *build, struct span key)
{
    jitc_blob_key unwanted = blob_key(build, key);
    int r = jitc_blob_remove(service_client(), &unwanted);
    service_note_failure(r);
    return r == 0;
}

const char *cached_load(struct cached_build *build, const struct digest *key, result_loader *load,
                        void *context)
{
    /* If a blob was made under other conditions, their present state is appended to the key, and
     * the longer key is tried. This repeats, because the next blob may name further conditions. */
    struct digest chain[4] = { *key };
    bool has_removed = false;
    build->started_us = build->started_us ?: now_us();
    for (size_t length = 1;;) {
        struct span tried = span_of(chain, length * sizeof(*chain));
        uint64_t asked_us = now_us();
        const char *reason = acquire(build, tried);
        if (reason || build->lease)
            return reason;

        reason = open_envelope(build, now_us() - asked_us);
        if (!reason && conditions_state(build->compiler, &build->conditions, &chain[length]) < 0)
            return REASON_UNIDENTIFIED;
        if (!reason && !digest_equal(&chain[length], &build->conditions.state)) {
            reason = OTHER_CONDITIONS;
            if (++length == COUNT_OF(chain))
                return reason;
        } else {
            reason = reason ?: load(build, context);
            if (!reason || has_removed || !(has_removed = remove_result(build, tried)))
                return reason;
        }
        cached_discard(build, reason);
    }
}

const char *cached_decode(struct cached_build *build, const struct schema *schema, void *ret_value)
{
    if (schema_decode(schema, build->payload, &build->arena, ret_value) == 0)
        return NULL;
    memset(ret_value, 0, schema->size);
    return DAMAGED;
}

struct decoding {
    const struct schema *schema;
    void *value;
};

static const char *load_value(struct cached_build *build, void *context)
{
    const struct decoding *decoding = context;
    return cached_decode(build, decoding->schema, decoding->value);
}

const char *cached_load_value(struct cached_build *build, const struct digest *key,
                              const struct schema *schema, void *ret_value)
{
    return cached_load(build, key, load_value, &(struct decoding){ schema, ret_value });
}

void cached_watch(struct cached_build *build)
{
    compiler_add_variables(build->compiler, &build->source.main);
    watch_begin(&build->watch, build->compiler, build->lease);
}

const char *cached_unwatch(struct cached_build *build)
{
    const char *reason = watch_end(&build->watch, &build->source);
    if (!reason &&
        compiler_conditions(build->compiler, &build->source, &build->arena, &build->conditions) < 0)
        return REASON_UNIDENTIFIED;
    return reason;
}

void cached_release(struct cached_build *build)
{
    jitc_lease_release(build->lease);
    source_free(&build->source);
    build->source = (struct source){ 0 };
}

bool cached_has_waited(void)
{
    return has_waited;
}

const char *cached_store(struct cached_build *build, const struct schema *schema, const void *value)
{
    CLEANUP(buffer_free) struct buffer payload = { 0 };
    CLEANUP(buffer_free) struct buffer blob = { 0 };
    schema_encode(schema, value, &payload);
    schema_encode(&envelope_schema,
                  &(struct envelope){ build->conditions, buffer_span(&payload), false }, &blob);
    if (payload.failed || blob.failed)
        return REASON_NO_MEMORY;

    int r = lease_commit_unconfirmed(build->lease, blob.data, blob.size);
    if (r == -ESTALE)
        return STALE;
    service_note_failure(r);
    return r < 0 ? NOT_STORED : NULL;
}

static struct entry entry_of(const struct cached_build *build)
{
    return (struct entry){ .key = build->entry_key,
                           .kind = ENTRY_BLOB,
                           .origin = ORIGIN_CLIENT,
                           .name = build->name,
                           .target = build->traits->name,
                           .compile_us = now_us() - build->started_us };
}

bool cached_make_ticket(struct cached_build *build, struct cached_ticket *ret_ticket)
{
    const struct string_set *inputs = &build->watch.inputs;
    struct file_list list = {
        ARENA_NEW(&build->arena, struct file_ref, HASH_COUNT(inputs->items) + 1), 0
    };
    for (const struct string_item *item = inputs->items; list.files && item; item = item->hh.next) {
        struct file_ref *file = &list.files[list.count++];
        file_stat(AT_FDCWD, item->text, file);
        if (file->kind == FILE_UNREADABLE ||
            (file->kind == FILE_REGULAR &&
             !history_is_quiet(AT_FDCWD, file->path, build->leased_us)))
            return false;
    }
    ret_ticket->conditions = build->conditions;
    ret_ticket->entry = entry_of(build);
    ret_ticket->entry.files = list;
    return list.files;
}

const char *cached_check_ticket(struct cached_ticket *ticket)
{
    struct file_list *list = &ticket->entry.files;
    for (size_t i = 0; i < list->count; i++) {
        struct file_ref seen = list->files[i];
        file_probe(AT_FDCWD, seen.path, LIMIT_INCLUDE_BYTES, NULL, &list->files[i]);
        if (list->files[i].kind != seen.kind || !file_stamp_matches(AT_FDCWD, &seen))
            return STALE;
    }
    return file_list_number(list) < 0 ? REASON_NO_MEMORY : NULL;
}

/* Stores @entry without a lease, by a message of @type. */
static const char *send_entry(enum message_type type, struct entry entry,
                              const struct envelope *envelope)
{
    CLEANUP(buffer_free) struct buffer blob = { 0 };
    CLEANUP(buffer_free) struct buffer record = { 0 };
    schema_encode(&envelope_schema, envelope, &blob);
    record_encode(&(struct record){ .binary = buffer_span(&blob) }, &record);
    entry.record = buffer_span(&record);
    if (blob.failed || record.failed)
        return REASON_NO_MEMORY;

    jitc_client *client = service_client();
    return client && client_call(client, type, &entry, NULL, NULL) == 0 ? NULL : NOT_STORED;
}

const char *cached_replace(struct cached_build *build, const struct schema *schema,
                           const void *value)
{
    CLEANUP(buffer_free) struct buffer payload = { 0 };
    schema_encode(schema, value, &payload);
    return payload.failed
               ? REASON_NO_MEMORY
               : send_entry(MESSAGE_REPLACE, entry_of(build),
                            &(struct envelope){ build->conditions, buffer_span(&payload), false });
}

const char *cached_store_ticket(struct cached_ticket *ticket, struct span payload)
{
    struct entry entry = ticket->entry;
    size_t changed;
    if (!file_list_stamps_match(AT_FDCWD, &entry.files) ||
        !file_list_holds(AT_FDCWD, &entry.files, &changed))
        return STALE;
    return send_entry(MESSAGE_PUT, entry, &(struct envelope){ ticket->conditions, payload, true });
}

void cached_report_hit(struct cached_build *build)
{
    uint64_t spent_us = now_us() - build->started_us;
    uint64_t compile_us = jitc_result_compile_us(build->result);
    build->saved_us = compile_us > spent_us ? compile_us - spent_us : 0;
    event_add(EVENT_HIT, "%" PRIu64, build->saved_us);
}

void cached_retract_hit(const struct cached_build *build, const char *reason)
{
    event_add(EVENT_RETRACTED, "%" PRIu64, build->saved_us);
    cached_report_built(build, reason);
}

void cached_report_built(const struct cached_build *build, const char *reason)
{
    const char *driver = build->traits->name;
    const char *unused = build->result && reason ? reason : build->unused;
    if (reason && !unused) {
        service_report(EVENT_PASSED, driver, reason);
        return;
    }

    event_add(EVENT_MISS, "%s", "");
    if (build->result && reason)
        jitc_count_unused(service_client(), build->result, reason, false);
    if (unused)
        event_add(EVENT_UNUSED, "%s", unused);
    if (reason && !string_equal(reason, unused))
        service_report(EVENT_UNSTORED, driver, reason);
}
