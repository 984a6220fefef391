#include "daemon/lookup/hot_index.h"

#include "daemon/config.h"
#include "daemon/lookup/shared_memory.h"
#include "daemon/loop.h"
#include "daemon/stats.h"
#include "proto/base/log.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

#define MIN_INDEX_BYTES (256 * KIB)
#define MAX_SLOTS (UINT32_C(1) << 24)
#define BYTES_PER_SLOT (2 * KIB)
#define LARGEST_SHARE_OF_RING 4 /* one entry takes at most a quarter */

struct hot_index {
    struct user *user;
    struct hot hot;
    int fds[CHANNEL_MAX_FDS]; /* for clients: the index, read-only, and the counters */
    uint64_t share;           /* of the cap, when it was made */
    uint64_t head;            /* where the next entry goes */

    /* The index is mapped one page after this node of the robust list. */
    struct robust_list *node;
};

/* When this thread dies, by any signal, the kernel walks this list and clears the owner in each
 * header. A robust pthread mutex would do the same, but keeps the daemon's addresses beside it
 * where every client could read them. The daemon uses no such mutex, so glibc's list is free. */
static struct robust_list_head robust_list;

static size_t index_count;
static uint64_t valid_until;

DEFINE_PER_USER(struct hot_index *, index_of)

#define FOR_EACH_INDEX(each)                                                                       \
    FOR_EACH_USER (user_)                                                                          \
        for (struct hot_index *each = *index_of(user_); each; each = NULL)

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static int announce(struct hot_index *index)
{
    if (!robust_list.list.next) {
        robust_list.list.next = &robust_list.list;
        robust_list.futex_offset = (long)(page_bytes() + offsetof(struct hot_header, owner));
    }
    if (syscall(SYS_set_robust_list, &robust_list, sizeof(robust_list)) < 0)
        return negative_errno();

    index->node->next = robust_list.list.next;
    robust_list.list.next = index->node;
    atomic_store(&index->hot.header->valid_until, valid_until);
    atomic_store(&index->hot.header->owner, (uint32_t)syscall(SYS_gettid));
    return 0;
}

static void index_free(struct hot_index *index)
{
    for (struct robust_list *at = &robust_list.list; at->next && at->next != &robust_list.list;
         at = at->next) {
        if (at->next == index->node) {
            atomic_store(&index->hot.header->owner, 0);
            at->next = index->node->next;
            break;
        }
    }
    if (index->node)
        munmap(index->node,
               page_bytes() + hot_index_bytes(index->hot.slot_count, index->hot.ring_bytes));
    if (index->hot.hits)
        munmap((void *)index->hot.hits, hot_counters_bytes(index->hot.slot_count));
    closep(&index->fds[0]);
    closep(&index->fds[1]);
    free(index);
}
DEFINE_CLEANUP(struct hot_index *, index_free)

static struct hot_index *index_new(struct user *user, uint64_t share)
{
    uint32_t slots = HOT_GROUP;
    while (slots < MAX_SLOTS && slots * BYTES_PER_SLOT < share)
        slots *= 2;
    uint64_t ring_bytes = share - hot_index_bytes(slots, 0) - hot_counters_bytes(slots);
    ring_bytes -= ring_bytes % HOT_ALIGNMENT;
    uint64_t size = hot_index_bytes(slots, ring_bytes);

    CLEANUP(index_freep) struct hot_index *index = NEW(struct hot_index);
    *index = (struct hot_index){
        .user = user,
        .hot = { .slot_count = slots, .ring_bytes = ring_bytes },
        .fds = { -1, -1 },
        .share = share,
    };
    char *area = mmap(NULL, page_bytes() + size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (area == MAP_FAILED)
        return NULL;
    index->node = (void *)area;

    struct hot_header *header =
        shared_memory_new("jitc-hot", area + page_bytes(), size, &index->fds[0]);
    index->hot.hits =
        shared_memory_new("jitc-hits", NULL, hot_counters_bytes(slots), &index->fds[1]);
    if (!header || !index->hot.hits || shared_memory_protect(&index->fds[0]) < 0)
        return NULL;
    header->slot_count = slots;
    header->ring_bytes = ring_bytes;
    hot_attach(header, (void *)index->hot.hits, &index->hot);
    return announce(index) < 0 ? NULL : MOVE(index);
}

static bool harvest_slot(struct hot_index *index, uint32_t slot)
{
    const struct hot *hot = &index->hot;
    if (atomic_load_explicit(&hot->hits[slot], memory_order_relaxed) == 0)
        return false;

    uint32_t hits = atomic_exchange(&hot->hits[slot], 0);
    uint64_t value = atomic_load_explicit(&hot->slots[slot], memory_order_relaxed);
    struct hot_item item;
    if (value && hot_read(hot, hot_slot_position(value), &item))
        stats_mapped_hits(index->user, item.target, &item.entry.key, hits, item.entry.compile_us);
    return true;
}

static bool harvest(struct hot_index *index)
{
    const struct hot *hot = &index->hot;
    bool any = false;
    for (uint32_t group = 0; group < hot->slot_count / HOT_GROUP; group++) {
        if (!atomic_load_explicit(&hot->dirty[group], memory_order_relaxed))
            continue;
        atomic_store(&hot->dirty[group], 0);
        for (uint32_t slot = group * HOT_GROUP; slot < (group + 1) * HOT_GROUP; slot++)
            any |= harvest_slot(index, slot);
    }
    return any;
}

bool hot_index_harvest(void)
{
    bool any = false;
    FOR_EACH_INDEX(index)
    any |= harvest(index);
    return any;
}

static void clear(struct hot_index *index)
{
    const struct hot *hot = &index->hot;
    harvest(index);
    index->head = ALIGN_UP(index->head, hot->ring_bytes);
    atomic_store(&hot->header->tail, index->head);

    /* Removed pages read as zeros, in every client too. The header's own page must stay. */
    size_t kept = page_bytes() - HOT_HEADER_BYTES;
    memset((void *)hot->slots, 0, kept);
    madvise((char *)hot->slots + kept,
            hot_index_bytes(hot->slot_count, hot->ring_bytes) - page_bytes(), MADV_REMOVE);
    madvise((void *)hot->hits, hot_counters_bytes(hot->slot_count), MADV_REMOVE);
}

void hot_index_clear(uint32_t uid)
{
    FOR_EACH_INDEX(index)
    if (user_matches(index->user, uid))
        clear(index);
}

static void withdraw(struct hot_index *index)
{
    clear(index);
    index_free(MOVE(*index_of(index->user)));
    index_count--;
}

void hot_index_withdraw(void)
{
    FOR_EACH_INDEX(index)
    withdraw(index);
}

/* Makes the user's index if need be. Shares halve as users come, so that the others' indexes seldom
 * have to be made again. */
static struct hot_index *get_index(struct user *user)
{
    struct hot_index **index = index_of(user);
    if (*index)
        return *index;

    uint64_t share = config.shared_memory_bytes;
    for (size_t room = 1; room <= index_count; room *= 2)
        share /= 2;
    if (share < MIN_INDEX_BYTES || index_count == ROBUST_LIST_LIMIT - 1)
        return NULL;
    FOR_EACH_INDEX(other)
    if (other->share > share)
        withdraw(other);

    *index = index_new(user, share);
    if (*index)
        index_count++;
    else
        log_debug("no shared memory for user %u: %s", user->uid, strerror(errno));
    return *index;
}

static void clear_slot(struct hot_index *index, uint32_t slot)
{
    harvest_slot(index, slot);
    atomic_store(&index->hot.slots[slot], 0);
}

/* Drops the oldest entries until everything before @position can be overwritten. An entry with no
 * record, or too little room for one, stands for the unused end of the ring. */
static void advance_tail(struct hot_index *index, uint64_t position)
{
    const struct hot *hot = &index->hot;
    uint64_t tail = atomic_load(&hot->header->tail);
    while (tail < position) {
        struct hot_item item;
        if (!hot_read(hot, tail, &item) || item.record.size == 0) {
            tail = ALIGN_UP(tail + 1, hot->ring_bytes);
            continue;
        }
        if (atomic_load(&hot->slots[item.entry.slot]) == hot_slot_value(&item.entry.key, tail))
            clear_slot(index, item.entry.slot);
        tail += hot_entry_bytes(&item.entry);
    }
    atomic_store(&hot->header->tail, tail);
    __sync_synchronize();
}

static uint64_t reserve(struct hot_index *index, uint64_t size)
{
    const struct hot *hot = &index->hot;
    uint64_t left = hot->ring_bytes - index->head % hot->ring_bytes;
    uint64_t position = index->head + (size > left ? left : 0);
    if (position + size > hot->ring_bytes)
        advance_tail(index, position + size - hot->ring_bytes);
    if (size > left)
        memset(hot->ring + hot->ring_bytes - left, 0, MIN(left, sizeof(struct hot_entry)));
    index->head = position + size;
    return position;
}

/* Returns a free slot of the entry's bucket, or else its oldest. */
static uint32_t choose_slot(const struct hot *hot, const struct hot_entry *entry)
{
    uint32_t first = hot_bucket(hot, &entry->key);
    uint32_t oldest = first;
    for (uint32_t slot = first; slot < first + HOT_WAYS; slot++) {
        if (!hot->slots[slot])
            return slot;
        if (hot_slot_position(hot->slots[slot]) < hot_slot_position(hot->slots[oldest]))
            oldest = slot;
    }
    return oldest;
}

static void encode_files(const struct file_list *files, struct buffer *out)
{
    if (files->count > 0)
        schema_encode(&file_list_schema, files, out);
}

static bool has_encoded(struct user *user, const struct digest *key, const struct buffer *files)
{
    struct hot_item item;
    for (unsigned way = 0; hot_index_find(user, key, &way, &item);)
        if (span_equal(item.files, buffer_span(files)))
            return true;
    return false;
}

bool hot_index_has(struct user *user, const struct digest *key, const struct file_list *files)
{
    CLEANUP(buffer_free) struct buffer encoded = { 0 };
    encode_files(files, &encoded);
    return has_encoded(user, key, &encoded);
}

void hot_index_add(struct user *user, const struct entry *entry)
{
    struct hot_index *index = get_index(user);
    if (!index)
        return;
    const struct hot *hot = &index->hot;

    CLEANUP(buffer_free) struct buffer files = { 0 };
    encode_files(&entry->files, &files);
    struct hot_entry header = {
        .key = entry->key,
        .variant = file_list_digest(&entry->files),
        .compile_us = entry->compile_us,
        .target_size = (uint32_t)strlen(entry->target) + 1,
        .files_size = (uint32_t)files.size,
        .record_size = (uint32_t)entry->record.size,
    };
    uint64_t size = hot_entry_bytes(&header);
    if (files.failed || size > hot->ring_bytes / LARGEST_SHARE_OF_RING ||
        has_encoded(user, &entry->key, &files))
        return;

    uint64_t position = reserve(index, size);
    header.slot = choose_slot(hot, &header);
    char *at = mempcpy(hot->ring + position % hot->ring_bytes, &header, sizeof(header));
    at = mempcpy(at, entry->target, header.target_size);
    at = mempcpy(at, buffer_string(&files), files.size);
    memcpy(at, entry->record.data, entry->record.size);

    harvest_slot(index, header.slot);
    atomic_store(&hot->slots[header.slot], hot_slot_value(&entry->key, position));
}

bool hot_index_admits_from_bulk(const struct digest *key)
{
    static uint8_t seen[UINT16_MAX + 1];
    uint8_t *mark = &seen[key->bytes[8] << 8 | key->bytes[9]];
    uint8_t before = *mark;
    *mark = key->bytes[10] | 1;
    return before == *mark;
}

bool hot_index_find(struct user *user, const struct digest *key, unsigned *way,
                    struct hot_item *ret_item)
{
    const struct hot_index *index = *index_of(user);
    return index && hot_find(&index->hot, key, way, ret_item) && hot_holds(&index->hot, ret_item);
}

int hot_index_read(const struct hot_item *item, struct arena *arena, struct entry *ret_entry)
{
    *ret_entry = (struct entry){
        .key = item->entry.key,
        .target = item->target,
        .compile_us = item->entry.compile_us,
        .record = item->record,
    };
    return item->files.size > 0
               ? schema_decode(&file_list_schema, item->files, arena, &ret_entry->files)
               : 0;
}

void hot_index_remove(struct user *user, const struct digest *key, const struct digest *variant)
{
    struct hot_item item;
    for (unsigned way = 0; hot_index_find(user, key, &way, &item);)
        if (!variant || digest_equal(&item.entry.variant, variant))
            clear_slot(*index_of(user), item.entry.slot);
}

const int *hot_index_fds(struct user *user)
{
    const struct hot_index *index = get_index(user);
    return index ? index->fds : NULL;
}

void hot_index_vouch(bool toolchain_is_current)
{
    valid_until = toolchain_is_current ? clock_us(CLOCK_MONOTONIC_COARSE) + HOT_VALIDITY_US : 0;
    FOR_EACH_INDEX(index)
    atomic_store(&index->hot.header->valid_until, valid_until);
}

void hot_index_rest(void)
{
    FOR_EACH_INDEX(index)
    madvise(index->hot.header, hot_index_bytes(index->hot.slot_count, index->hot.ring_bytes),
            MADV_DONTNEED);
}
