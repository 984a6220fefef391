#include "daemon/compiler/codegen/unit_cache.h"

#include "daemon/compiler/process/uplink.h"
#include "proto/format/record.h"
#include "proto/limits.h"

#include <sys/param.h>

bool unit_cache_is_on(const struct compilation *comp)
{
    return !(comp->request->flags & JITC_NO_CACHE) && !comp->uncacheable;
}

static void fetch(struct compilation *comp, struct part_list list, bool are_kernels)
{
    if (!unit_cache_is_on(comp) || list.count == 0)
        return;
    list.count = MIN(list.count, LIMIT_REQUEST_ITEMS);
    uplink_send(MESSAGE_GET_PARTS, &(struct get_parts_message){ list, are_kernels });
    struct part_list stored = uplink_receive(MESSAGE_PARTS, &comp->arena).parts;
    for (size_t i = 0; i < MIN(list.count, stored.count); i++)
        list.parts[i].data = stored.parts[i].data;
}

void unit_cache_fetch(struct compilation *comp, struct part_list list)
{
    fetch(comp, list, false);
}

void unit_cache_store(const struct compilation *comp, struct part_list list)
{
    if (unit_cache_is_on(comp) && list.count > 0)
        uplink_send(MESSAGE_PUT_PARTS, &list);
}

/* Code is kept as a record with no metadata. */
struct part part_of_code(struct compilation *comp, struct digest key, const struct buffer *code,
                         const struct buffer *log)
{
    struct buffer data = { 0 };
    record_encode(&(struct record){ .binary = buffer_span(code), .log = buffer_span(log) }, &data);
    arena_adopt(&comp->arena, data.data);
    return (struct part){ key, buffer_span(&data) };
}

bool part_read_code(const struct part *part, struct buffer *code, struct buffer *log)
{
    struct record record;
    if (record_parse(part->data, &record) < 0)
        return false;
    buffer_add(code, record.binary.data, record.binary.size);
    buffer_add(log, record.log.data, record.log.size);
    return true;
}

void unit_cache_fetch_units(struct compilation *comp, struct unit *const *units, size_t count)
{
    struct part_list list = { .count = unit_cache_is_on(comp) ? count : 0 };
    list.parts = ARENA_NEW(&comp->arena, struct part, list.count);
    for (size_t i = 0; i < list.count; i++)
        list.parts[i].key = units[i]->key = unit_key(comp, units[i]);
    fetch(comp, list, true);

    for (size_t i = 0; i < list.count; i++)
        units[i]->was_stored = part_read_code(&list.parts[i], &units[i]->output, &units[i]->log);
}

void unit_cache_store_units(struct compilation *comp, const struct unit *units, size_t count)
{
    struct part_list list = { .parts = ARENA_NEW(&comp->arena, struct part, count) };
    size_t bytes = 0;
    for (size_t i = 0; i < count && unit_cache_is_on(comp); i++) {
        bytes += units[i].output.size + units[i].log.size;
        if (!units[i].was_stored && bytes <= LIMIT_RECORD_BYTES)
            list.parts[list.count++] =
                part_of_code(comp, units[i].key, &units[i].output, &units[i].log);
    }
    unit_cache_store(comp, list);
}
