#include "proto/base/digest.h"

#include <endian.h>
#include <nettle/base16.h>

void hasher_init(struct hasher *hasher)
{
    sha256_init(&hasher->state);
}

void hasher_update(struct hasher *hasher, const void *data, size_t size)
{
    if (size > 0)
        sha256_update(&hasher->state, size, data);
}

void hasher_add_u64(struct hasher *hasher, uint64_t value)
{
    value = htole64(value);
    hasher_update(hasher, &value, sizeof(value));
}

void hasher_add(struct hasher *hasher, const void *data, size_t size)
{
    hasher_add_u64(hasher, size);
    hasher_update(hasher, data, size);
}

void hasher_add_string(struct hasher *hasher, const char *text)
{
    hasher_add(hasher, text, strlen(text));
}

struct digest hasher_finish(struct hasher *hasher)
{
    struct digest digest;
    sha256_digest(&hasher->state, sizeof(digest.bytes), digest.bytes);
    return digest;
}

struct digest digest_of(const void *data, size_t size)
{
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_update(&hasher, data, size);
    return hasher_finish(&hasher);
}

struct digest_text digest_format(const struct digest *digest)
{
    struct digest_text hex = { { 0 } };
    base16_encode_update(hex.text, sizeof(digest->bytes), digest->bytes);
    return hex;
}

bool digest_parse(const char *text, struct digest *ret_digest)
{
    size_t length = strlen(text), size;
    if (length != 2 * DIGEST_BYTES || strspn(text, "0123456789abcdef") < length)
        return false;
    struct base16_decode_ctx decoder;
    base16_decode_init(&decoder);
    return base16_decode_update(&decoder, &size, ret_digest->bytes, length, text);
}
