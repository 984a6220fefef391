/* The hot index: one user's recent entries in shared memory, so that a hit needs no round trip.
 *
 * The daemon alone writes it; clients map it read-only. In the machine's byte order:
 *
 *     struct hot_header, padded to HOT_HEADER_BYTES
 *     slots    u64 each, in buckets of HOT_WAYS: the key's tag and the entry's position; 0 if free
 *     ring     entries, each a struct hot_entry, its target, its encoded file list and its record
 *
 * Positions only grow, and an entry lies at its position modulo the ring's size. The daemon moves
 * @tail past an entry before it overwrites it, so a reader copies first and then checks @tail.
 *
 * A second mapping, which clients write and the daemon does not trust, counts hits: a u32 for each
 * slot, then a byte for each HOT_GROUP slots that says some of them are not zero. */
#pragma once

#include "proto/base/digest.h"

#include <stdatomic.h>

#define HOT_HEADER_BYTES 4096
#define HOT_WAYS 8
#define HOT_GROUP 64
#define HOT_ALIGNMENT 64
#define HOT_POSITION_BITS 48

/* How long a header's promise that the toolchain is unchanged lasts. */
#define HOT_VALIDITY_US (900 * US_PER_MS)

struct hot_header {
    /* The daemon's thread id, as a robust futex: the kernel clears it when the daemon dies. */
    _Atomic uint32_t owner;
    uint32_t slot_count; /* a power of two */
    uint64_t ring_bytes;
    _Atomic uint64_t valid_until; /* CLOCK_MONOTONIC_COARSE, in microseconds */
    _Atomic uint64_t tail;
};

struct hot_entry {
    struct digest key;
    struct digest variant; /* file_list_digest() */
    uint64_t compile_us;
    uint32_t slot;
    uint32_t target_size; /* with its NUL */
    uint32_t files_size;  /* 0 if it depends on no file */
    uint32_t record_size;
};

/* One process's view of the two mappings. */
struct hot {
    struct hot_header *header;
    _Atomic uint64_t *slots;
    char *ring;
    uint32_t slot_count;
    uint64_t ring_bytes;
    _Atomic uint32_t *hits;
    _Atomic uint8_t *dirty;
};

/* An entry where it lies. In a client its bytes mean something only once hot_holds() says so. */
struct hot_item {
    uint64_t position;
    struct hot_entry entry;
    const char *target;
    struct span files;
    struct span record;
};

uint64_t hot_index_bytes(uint32_t slot_count, uint64_t ring_bytes);
uint64_t hot_counters_bytes(uint32_t slot_count);
uint64_t hot_entry_bytes(const struct hot_entry *entry);

/* Lays @ret_hot over two mappings of those sizes, as the header of the first describes them. */
void hot_attach(void *index, void *counters, struct hot *ret_hot);

/* Whether its daemon lives and has not withdrawn it. */
bool hot_is_alive(const struct hot *hot);
bool hot_is_current(const struct hot *hot);

/* The first slot of @key's bucket, and the value of a slot for @key's entry at @position. */
uint32_t hot_bucket(const struct hot *hot, const struct digest *key);
uint64_t hot_slot_value(const struct digest *key, uint64_t position);
uint64_t hot_slot_position(uint64_t value);

/* Reads the entry at @position. Returns false if what is there cannot be one. */
bool hot_read(const struct hot *hot, uint64_t position, struct hot_item *ret_item);

/* Finds @key's next entry. Start with *@way at 0. */
bool hot_find(const struct hot *hot, const struct digest *key, unsigned *way,
              struct hot_item *ret_item);

/* Whether all that was copied from @item so far is intact. */
bool hot_holds(const struct hot *hot, const struct hot_item *item);

void hot_count_hit(const struct hot *hot, const struct hot_item *item);
