/* SHA-256, which names every key, file and binary. */
#pragma once

#include "proto/base/base.h"

#include <nettle/sha2.h>

#define DIGEST_BYTES SHA256_DIGEST_SIZE

struct digest {
    uint8_t bytes[DIGEST_BYTES];
};

struct digest_text {
    char text[2 * DIGEST_BYTES + 1];
};

struct hasher {
    struct sha256_ctx state;
};

void hasher_init(struct hasher *hasher);
/* Adds bytes as they are. */
void hasher_update(struct hasher *hasher, const void *data, size_t size);
/* These add a length too, so that no two sequences of fields hash alike. */
void hasher_add(struct hasher *hasher, const void *data, size_t size);
void hasher_add_string(struct hasher *hasher, const char *text);
void hasher_add_u64(struct hasher *hasher, uint64_t value);
struct digest hasher_finish(struct hasher *hasher);

struct digest digest_of(const void *data, size_t size);

/* Lower-case hex: digest_format(&key).text lasts until the end of the full expression. */
struct digest_text digest_format(const struct digest *digest);

/* Reads what digest_format() writes. Returns false if @text is anything else. */
bool digest_parse(const char *text, struct digest *ret_digest);

static inline bool digest_equal(const struct digest *a, const struct digest *b)
{
    return memcmp(a->bytes, b->bytes, DIGEST_BYTES) == 0;
}

static inline bool digest_is_zero(const struct digest *digest)
{
    static const struct digest zero = { { 0 } };
    return digest_equal(digest, &zero);
}

static inline bool digest_is_among(const struct digest *digest, const struct digest *list,
                                   size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (digest_equal(digest, &list[i]))
            return true;
    return false;
}
