#include "daemon/compiler/parts.h"

#include "daemon/compiler/uplink.h"
#include "proto/limits.h"
#include "proto/record.h"

#include <sys/param.h>

bool parts_are_cached(const struct job *job)
{
    return !(job->request->flags & JITC_NO_CACHE) && !job->uncacheable;
}

void parts_fetch(struct job *job, struct part_list list)
{
    if (!parts_are_cached(job) || list.count == 0)
        return;
    list.count = MIN(list.count, LIMIT_REQUEST_ITEMS);
    uplink_send(MESSAGE_GET_PARTS, &list);
    struct part_list stored = uplink_receive(MESSAGE_PARTS, &job->arena).parts;
    for (size_t i = 0; i < MIN(list.count, stored.count); i++)
        list.parts[i].data = stored.parts[i].data;
}

void parts_store(const struct job *job, struct part_list list)
{
    if (parts_are_cached(job) && list.count > 0)
        uplink_send(MESSAGE_PUT_PARTS, &list);
}

/* A unit's part is a record with its output as the binary, its log, and no metadata. */
void parts_fetch_units(struct job *job, struct unit *const *units, size_t count)
{
    struct part_list list = { .count = parts_are_cached(job) ? count : 0 };
    list.parts = ARENA_NEW(&job->arena, struct part, list.count);
    for (size_t i = 0; i < list.count; i++)
        list.parts[i].key = units[i]->key = unit_key(job, units[i]);
    parts_fetch(job, list);

    for (size_t i = 0; i < list.count; i++) {
        struct record record;
        if (record_parse(list.parts[i].data, &record) < 0)
            continue;
        buffer_add(&units[i]->output, record.binary.data, record.binary.size);
        buffer_add(&units[i]->log, record.log.data, record.log.size);
        units[i]->was_stored = true;
    }
}

void parts_store_units(struct job *job, const struct unit *units, size_t count)
{
    struct part_list list = { .parts = ARENA_NEW(&job->arena, struct part, count) };
    size_t bytes = 0;
    for (size_t i = 0; i < count && parts_are_cached(job); i++) {
        bytes += units[i].output.size + units[i].log.size;
        if (units[i].was_stored || bytes > LIMIT_RECORD_BYTES)
            continue;
        struct record record = { .binary = buffer_span(&units[i].output),
                                 .log = buffer_span(&units[i].log) };
        struct buffer data = { 0 };
        record_encode(&record, &data);
        arena_adopt(&job->arena, data.data);
        list.parts[list.count++] = (struct part){ units[i].key, buffer_span(&data) };
    }
    parts_store(job, list);
}
