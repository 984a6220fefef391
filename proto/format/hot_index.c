#include "proto/format/hot_index.h"

#include <linux/futex.h>

#define POSITION_MASK ((UINT64_C(1) << HOT_POSITION_BITS) - 1)

uint64_t hot_index_bytes(uint32_t slot_count, uint64_t ring_bytes)
{
    return HOT_HEADER_BYTES + slot_count * sizeof(uint64_t) + ring_bytes;
}

uint64_t hot_counters_bytes(uint32_t slot_count)
{
    return slot_count * sizeof(uint32_t) + slot_count / HOT_GROUP;
}

uint64_t hot_entry_bytes(const struct hot_entry *entry)
{
    return ALIGN_UP((uint64_t)sizeof(*entry) + entry->target_size + entry->files_size +
                        entry->record_size,
                    HOT_ALIGNMENT);
}

void hot_attach(void *index, void *counters, struct hot *ret_hot)
{
    struct hot_header *header = index;
    *ret_hot = (struct hot){
        .header = header,
        .slots = (void *)((char *)index + HOT_HEADER_BYTES),
        .ring = (char *)index + hot_index_bytes(header->slot_count, 0),
        .slot_count = header->slot_count,
        .ring_bytes = header->ring_bytes,
        .hits = counters,
        .dirty = (void *)((uint32_t *)counters + header->slot_count),
    };
}

bool hot_is_alive(const struct hot *hot)
{
    return (atomic_load(&hot->header->owner) & FUTEX_TID_MASK) != 0;
}

bool hot_is_current(const struct hot *hot)
{
    /* The unsigned difference also rejects a time far ahead, as a client in another time namespace
     * may see. */
    uint64_t until = atomic_load(&hot->header->valid_until);
    return until - clock_us(CLOCK_MONOTONIC_COARSE) <= HOT_VALIDITY_US && hot_is_alive(hot);
}

uint32_t hot_bucket(const struct hot *hot, const struct digest *key)
{
    uint32_t bits;
    memcpy(&bits, key->bytes, sizeof(bits));
    return bits * HOT_WAYS & (hot->slot_count - 1);
}

uint64_t hot_slot_value(const struct digest *key, uint64_t position)
{
    uint64_t tag = (uint64_t)key->bytes[4] << 8 | key->bytes[5] | 1;
    return tag << HOT_POSITION_BITS | position / HOT_ALIGNMENT;
}

uint64_t hot_slot_position(uint64_t value)
{
    return (value & POSITION_MASK) * HOT_ALIGNMENT;
}

bool hot_read(const struct hot *hot, uint64_t position, struct hot_item *ret_item)
{
    uint64_t offset = position % hot->ring_bytes;
    struct hot_entry *entry = &ret_item->entry;
    if (hot->ring_bytes - offset < sizeof(*entry))
        return false;

    /* The sizes are used from this copy alone: the original may be changing. */
    memcpy(entry, hot->ring + offset, sizeof(*entry));
    atomic_signal_fence(memory_order_seq_cst);
    if (hot->ring_bytes - offset < hot_entry_bytes(entry) || entry->slot >= hot->slot_count)
        return false;

    ret_item->position = position;
    ret_item->target = hot->ring + offset + sizeof(*entry);
    ret_item->files = span_of(ret_item->target + entry->target_size, entry->files_size);
    ret_item->record =
        span_of((const char *)ret_item->files.data + entry->files_size, entry->record_size);
    return true;
}

bool hot_find(const struct hot *hot, const struct digest *key, unsigned *way,
              struct hot_item *ret_item)
{
    _Atomic uint64_t *bucket = hot->slots + hot_bucket(hot, key);
    while (*way < HOT_WAYS) {
        uint64_t value = atomic_load_explicit(&bucket[(*way)++], memory_order_acquire);
        if ((value & ~POSITION_MASK) == hot_slot_value(key, 0) &&
            hot_read(hot, hot_slot_position(value), ret_item) &&
            digest_equal(&ret_item->entry.key, key))
            return true;
    }
    return false;
}

bool hot_holds(const struct hot *hot, const struct hot_item *item)
{
    __sync_synchronize();
    return atomic_load(&hot->header->tail) <= item->position;
}

void hot_count_hit(const struct hot *hot, const struct hot_item *item)
{
    atomic_fetch_add(&hot->hits[item->entry.slot], 1);
    atomic_store_explicit(&hot->dirty[item->entry.slot / HOT_GROUP], 1, memory_order_release);
}
