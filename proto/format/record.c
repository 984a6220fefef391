#include "proto/format/record.h"

#include <endian.h>

struct record_header {
    uint32_t rejected;
    uint32_t binary_size;
    uint32_t metadata_size;
    uint32_t log_size;
};

uint64_t record_size(const struct record *record)
{
    return sizeof(struct record_header) + (uint64_t)record->binary.size + record->metadata.size +
           record->log.size + 2;
}

static char *add(char *at, struct span bytes)
{
    return bytes.size > 0 ? mempcpy(at, bytes.data, bytes.size) : at;
}

void *record_lay_out(const struct record *record, void *out)
{
    struct record_header header = {
        .rejected = htole32(record->rejected),
        .binary_size = htole32((uint32_t)record->binary.size),
        .metadata_size = htole32((uint32_t)record->metadata.size),
        .log_size = htole32((uint32_t)record->log.size),
    };
    char *binary = mempcpy(out, &header, sizeof(header));
    binary[record->binary.size] = '\0';
    *add(add(binary + record->binary.size + 1, record->metadata), record->log) = '\0';
    return binary;
}

void record_encode(const struct record *record, struct buffer *out)
{
    void *room = buffer_reserve(out, record_size(record));
    if (!room)
        return;
    add(record_lay_out(record, room), record->binary);
    buffer_advance(out, record_size(record));
}

int record_parse(struct span data, struct record *ret_record)
{
    struct record_header header;
    if (data.size < sizeof(header))
        return -EBADMSG;
    memcpy(&header, data.data, sizeof(header));

    struct record record = {
        .rejected = header.rejected != 0,
        .binary.size = le32toh(header.binary_size),
        .metadata.size = le32toh(header.metadata_size),
        .log.size = le32toh(header.log_size),
    };
    if (le32toh(header.rejected) > 1 || record_size(&record) != data.size)
        return -EBADMSG;

    const char *binary = (const char *)data.data + sizeof(header);
    const char *metadata = binary + record.binary.size + 1;
    const char *log = metadata + record.metadata.size;
    if (binary[record.binary.size] != '\0' || log[record.log.size] != '\0')
        return -EBADMSG;

    record.binary.data = binary;
    record.metadata.data = metadata;
    record.log.data = log;
    *ret_record = record;
    return 0;
}

int record_program(const struct record *record, struct arena *arena, jitc_program *ret_program)
{
    *ret_program = (jitc_program){ 0 };
    if (record->metadata.size == 0)
        return 0;
    return schema_decode(&program_schema, record->metadata, arena, ret_program);
}
