/* A part is a record with the unit's output as its binary, its log, and no metadata. */
#include "daemon/compiler/parts.h"

#include "daemon/compiler/uplink.h"
#include "proto/limits.h"
#include "proto/record.h"

struct part_list parts_fetch(struct job *job, struct unit *units, size_t count)
{
    struct part_list list = { ARENA_NEW(&job->arena, struct part, count), count };
    for (size_t i = 0; i < count; i++)
        list.parts[i].key = unit_key(job, &units[i]);
    uplink_send(MESSAGE_GET_PARTS, &list);
    struct part_list stored = uplink_receive(MESSAGE_PARTS, &job->arena).parts;

    for (size_t i = 0; i < count && i < stored.count; i++) {
        struct record record;
        if (record_parse(stored.parts[i].data, &record) < 0 || record.binary.size == 0)
            continue;
        list.parts[i].data = stored.parts[i].data;
        buffer_add(&units[i].output, record.binary.data, record.binary.size);
        buffer_add(&units[i].log, record.log.data, record.log.size);
    }
    return list;
}

void parts_store(struct job *job, const struct unit *units, struct part_list fetched)
{
    struct part_list list = { .parts = ARENA_NEW(&job->arena, struct part, fetched.count) };
    size_t bytes = 0;
    for (size_t i = 0; i < fetched.count; i++) {
        bytes += units[i].output.size + units[i].log.size;
        if (fetched.parts[i].data.size > 0 || bytes > LIMIT_RECORD_BYTES)
            continue;
        struct record record = { .binary = buffer_span(&units[i].output),
                                 .log = buffer_span(&units[i].log) };
        struct buffer data = { 0 };
        record_encode(&record, &data);
        arena_adopt(&job->arena, data.data);
        list.parts[list.count++] = (struct part){ fetched.parts[i].key, buffer_span(&data) };
    }
    if (list.count > 0)
        uplink_send(MESSAGE_PUT_PARTS, &list);
}
