#include "client/dropin/exec/depfile.h"

#include "proto/base/array.h"

/* The sizes through which a table of libstdc++ grows; it is full at one item for each bucket. */
static const size_t bucket_counts[] = { 13, 29, 59, 127, 257, 541, 1109 };

#define MAX_HEADERS 1109

struct header {
    struct span path;
    uint64_t hash;
};

struct rule {
    struct span head; /* the target and the source */
    ARRAY(struct header) headers;
};

static void rule_free(struct rule *rule)
{
    array_free(&rule->headers);
}

/* MurmurHash64A with the seed of libstdc++'s std::hash, on a little-endian machine. */
static uint64_t hash_of(struct span text)
{
    const uint64_t factor = 0xc6a4a7935bd1e995;
    uint64_t hash = 0xc70f6907 ^ (text.size * factor);
    for (size_t at = 0; at < text.size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        bool is_whole = text.size - at >= sizeof(word);
        memcpy(&word, (const char *)text.data + at, is_whole ? sizeof(word) : text.size - at);
        if (is_whole) {
            word *= factor;
            word = (word ^ word >> 47) * factor;
        }
        hash = (hash ^ word) * factor;
    }
    hash = (hash ^ hash >> 47) * factor;
    return hash ^ hash >> 47;
}

static const char *word_end(const char *at, const char *end)
{
    return memchr(at, ' ', (size_t)(end - at)) ?: end;
}

static bool parse(struct span depfile, struct rule *rule)
{
    const char *start = depfile.data;
    const char *end = depfile.size > 0 ? memchr(start, '\n', depfile.size) : NULL;
    if (!end || end + 1 != start + depfile.size)
        return false;
    const char *at = word_end(start, end);
    if (at == start || at == end || at[-1] != ':')
        return false;

    at = word_end(at + 1, end);
    rule->head = span_of(start, (size_t)(at - start));
    while (at < end && rule->headers.count < MAX_HEADERS) {
        struct span path = span_of(at + 1, (size_t)(word_end(at + 1, end) - at - 1));
        ARRAY_ADD(&rule->headers, (struct header){ path, hash_of(path) });
        at += 1 + path.size;
    }
    return at == end && !rule->headers.failed;
}

static void print(const struct rule *rule, struct buffer *out)
{
    buffer_add(out, rule->head.data, rule->head.size);
    for (size_t i = 0; i < rule->headers.count; i++) {
        buffer_add_string(out, " ");
        buffer_add(out, rule->headers.items[i].path.data, rule->headers.items[i].path.size);
    }
    buffer_add_string(out, "\n");
}

static void move_back(struct header *headers, size_t from, size_t to)
{
    struct header moved = headers[from];
    memmove(&headers[to + 1], &headers[to], (from - to) * sizeof(*headers));
    headers[to] = moved;
}

/* The table is one list. An item goes before the others of its bucket, or else to the front. */
static void insert(struct header *headers, size_t index, size_t buckets)
{
    size_t place = 0;
    while (place < index && headers[place].hash % buckets != headers[index].hash % buckets)
        place++;
    move_back(headers, index, place < index ? place : 0);
}

static void order_as_hash_table(struct header *headers, size_t count)
{
    const size_t *buckets = bucket_counts;
    for (size_t i = 0; i < count; i++) {
        if (i == *buckets) {
            buckets++;
            for (size_t earlier = 0; earlier < i; earlier++)
                insert(headers, earlier, *buckets);
        }
        insert(headers, i, *buckets);
    }
}

static int compare_paths(const void *left, const void *right)
{
    struct span a = ((const struct header *)left)->path, b = ((const struct header *)right)->path;
    return memcmp(a.data, b.data, a.size < b.size ? a.size : b.size)
               ?: (a.size > b.size) - (a.size < b.size);
}

void depfile_arrange(struct span depfile, enum depfile_order order, struct buffer *out)
{
    CLEANUP(rule_free) struct rule rule = { 0 };
    if (!parse(depfile, &rule)) {
        out->failed = true;
        return;
    }
    if (order == DEPFILE_SORTED && rule.headers.count > 0)
        qsort(rule.headers.items, rule.headers.count, sizeof(struct header), compare_paths);
    if (order == DEPFILE_HASHED)
        order_as_hash_table(rule.headers.items, rule.headers.count);
    print(&rule, out);
}

bool depfile_unarrange(struct span depfile, enum depfile_order order, const char *const *read,
                       size_t read_count, struct buffer *out)
{
    CLEANUP(rule_free) struct rule rule = { 0 };
    if (order == DEPFILE_AS_GIVEN || !parse(depfile, &rule))
        return false;

    size_t placed = 0;
    for (size_t i = 0; i < read_count; i++) {
        size_t at = placed;
        while (at < rule.headers.count &&
               !span_equal(rule.headers.items[at].path, span_of_string(read[i])))
            at++;
        if (at < rule.headers.count)
            move_back(rule.headers.items, at, placed++);
    }
    print(&rule, out);

    CLEANUP(buffer_free) struct buffer restored = { 0 };
    depfile_arrange(buffer_span(out), order, &restored);
    return placed == rule.headers.count && !out->failed &&
           span_equal(buffer_span(&restored), depfile);
}
