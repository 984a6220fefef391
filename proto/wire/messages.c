#include "proto/wire/messages.h"

/* clang-format off */
static const char *const get_mode_names[] = { "compile", "afresh", "blob", "blob_or_lease",
                                              "blob_uncounted", "background_lease", NULL };

#define SCHEMA_TYPE struct error_message
DEFINE_SCHEMA(error_schema,
    FIELD(I32, code),
    FIELD(STRING, text));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct get_message
DEFINE_SCHEMA(get_schema,
    FIELD(DIGEST, key),
    FIELD(ENUM, mode, .names = get_mode_names),
    FIELD(STRING, target),
    FIELD(I32, priority),
    FIELD(U32, lease_ms));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct answer_message
DEFINE_SCHEMA(answer_schema,
    FIELD(BOOL, hit),
    FIELD(U64, compile_us),
    FIELD(STRUCT, files, .schema = &file_list_schema),
    FIELD_SPAN(record),
    FIELD(STRUCT, failure, .schema = &error_schema));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct verdict_message
DEFINE_SCHEMA(verdict_schema,
    FIELD(BOOL, holds),
    FIELD(STRUCT, renewed, .schema = &file_list_schema));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct get_many_message
DEFINE_SCHEMA(get_many_schema,
    FIELD(U32, pane),
    FIELD_LIST(DIGEST, keys, count));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct pane_offer
DEFINE_SCHEMA(pane_offer_schema,
    FIELD(U32, offset),
    FIELD(U32, size),
    FIELD(U64, compile_us),
    FIELD(STRUCT, files, .schema = &file_list_schema));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct offers_message
DEFINE_SCHEMA(offers_schema,
    FIELD_LIST(STRUCT, offers, count, .schema = &pane_offer_schema));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct taken_message
DEFINE_SCHEMA(taken_schema,
    FIELD(U32, pane),
    FIELD(U64, offers));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct unused_message
DEFINE_SCHEMA(unused_schema,
    FIELD(DIGEST, key),
    FIELD(STRING, target),
    FIELD(STRING, reason),
    FIELD(U64, saved_us),
    FIELD(BOOL, was_mapped),
    FIELD(BOOL, asks_again));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct lookup_message
DEFINE_SCHEMA(lookup_schema,
    FIELD_LIST(STRING, paths, count));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct list_message
DEFINE_SCHEMA(list_schema,
    FIELD(STRUCT, filter, .schema = &entry_filter_schema),
    FIELD(ENUM, detail, .names = entry_detail_names));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct purge_message
DEFINE_SCHEMA(purge_schema,
    FIELD(STRUCT, filter, .schema = &entry_filter_schema),
    FIELD(BOOL, dry_run));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct program_message
DEFINE_SCHEMA(program_message_schema,
    FIELD(DIGEST, name));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct remote_description
DEFINE_SCHEMA(remote_description_schema,
    FIELD(STRING, url),
    FIELD(STRING, space),
    FIELD(BOOL, takes_uploads),
    FIELD(U32, pid));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct await_message
DEFINE_SCHEMA(await_schema,
    FIELD(U32, timeout_ms),
    FIELD(BOOL, has_ended));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct uploads_message
DEFINE_SCHEMA(uploads_schema,
    FIELD(U64, uploaded),
    FIELD(U64, present),
    FIELD(U64, imported),
    FIELD(U64, failed),
    FIELD(STRING, problem),
    FIELD(U64, pending),
    FIELD(STRING, outage),
    FIELD(U64, next));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct running_job
DEFINE_SCHEMA(running_job_schema,
    FIELD(U32, uid),
    FIELD(DIGEST, key),
    FIELD(STRING, name),
    FIELD(STRING, target),
    FIELD(STRING, state),
    FIELD(U64, elapsed_us),
    FIELD(U32, waiters));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct finding
DEFINE_SCHEMA(finding_schema,
    FIELD(STRING, subject),
    FIELD(STRING, text),
    FIELD(BOOL, is_problem));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct status_message
DEFINE_SCHEMA(status_schema,
    FIELD(STRING, version),
    FIELD(U32, pid),
    FIELD(U64, uptime_us),
    FIELD(STRING, cache_directory),
    FIELD(U64, max_bytes),
    FIELD(U64, disk_bytes),
    FIELD(U32, workers),
    FIELD(U32, slots),
    FIELD(U32, connections),
    FIELD(STRUCT, counters, .schema = &counter_list_schema),
    FIELD_LIST(STRUCT, jobs, job_count, .schema = &running_job_schema),
    FIELD_LIST(STRUCT, findings, finding_count, .schema = &finding_schema));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct backend_info
DEFINE_SCHEMA(backend_info_schema,
    FIELD(STRING, name),
    FIELD(DIGEST, identity),
    FIELD(STRING, description),
    FIELD(STRING, missing));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct target_info
DEFINE_SCHEMA(target_info_schema,
    FIELD(STRING, name),
    FIELD(STRING, backend),
    FIELD(STRING, builtins),
    FIELD(U32, wave_size));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct toolchain
DEFINE_SCHEMA(toolchain_schema,
    FIELD_LIST(STRUCT, backends, backend_count, .schema = &backend_info_schema),
    FIELD_LIST(STRUCT, targets, target_count, .schema = &target_info_schema),
    FIELD(STRUCT, files, .schema = &file_list_schema),
    FIELD(STRING, sandbox),
    FIELD(BOOL, confined),
    FIELD(STRUCT, mapped, .schema = &file_list_schema));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct work_message
DEFINE_SCHEMA(work_schema,
    FIELD(STRUCT, request, .schema = &request_schema),
    FIELD(U32, threads));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct part
DEFINE_SCHEMA(part_schema,
    FIELD(DIGEST, key),
    FIELD_SPAN(data));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct part_list
DEFINE_SCHEMA(part_list_schema,
    FIELD_LIST(STRUCT, parts, count, .schema = &part_schema));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct get_parts_message
DEFINE_SCHEMA(get_parts_schema,
    FIELD(STRUCT, list, .schema = &part_list_schema),
    FIELD(BOOL, are_kernels));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct done_message
DEFINE_SCHEMA(done_schema,
    FIELD(STRUCT, failure, .schema = &error_schema),
    FIELD_SPAN(record),
    FIELD(DIGEST, identity),
    FIELD(BOOL, uncacheable),
    FIELD(BOOL, last),
    FIELD(STRING, shortcuts));
#undef SCHEMA_TYPE
/* clang-format on */

const struct schema *message_schema(enum message_type type)
{
#define MESSAGE_SCHEMA(name, schema) schema,
    static const struct schema *const schemas[] = { MESSAGES(MESSAGE_SCHEMA) };
    return schemas[type];
}

const struct backend_info *toolchain_backend_of(const struct toolchain *toolchain,
                                                const char *target)
{
    struct span name = span_of(target, strcspn(target, ":"));
    for (size_t t = 0; t < toolchain->target_count; t++) {
        if (!span_equal(name, span_of_string(toolchain->targets[t].name)))
            continue;
        for (size_t b = 0; b < toolchain->backend_count; b++)
            if (string_equal(toolchain->backends[b].name, toolchain->targets[t].backend))
                return &toolchain->backends[b];
    }
    return NULL;
}
