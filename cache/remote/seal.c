/* An object is its variants one after another, the newest first. Each variant is:
 *
 *       0  its code
 *      32  the toolchain's identity
 *      64  the digest of the file list
 *      96  u64  size of the parcel (little-endian)
 *     104  the parcel (see proto/format/parcel.h)
 *
 * The code is the HMAC-SHA-256 of "jitc entry 1" and the namespace, each with a NUL, then the key,
 * then the rest of the variant. The object's name is the HMAC of "jitc name 1", the namespace and
 * the key. */
#include "cache/remote/seal.h"

#include "proto/format/parcel.h"

#include <endian.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>

struct header {
    struct digest code;
    struct digest toolchain;
    struct digest variant;
    uint64_t size;
};

static struct digest authenticate(const struct seal *seal, const char *purpose, struct span data)
{
    struct hmac_sha256_ctx state;
    hmac_sha256_set_key(&state, seal->secret.size, seal->secret.data);
    hmac_sha256_update(&state, strlen(purpose) + 1, (const uint8_t *)purpose);
    hmac_sha256_update(&state, strlen(seal->space) + 1, (const uint8_t *)seal->space);
    hmac_sha256_update(&state, sizeof(seal->key), seal->key.bytes);
    hmac_sha256_update(&state, data.size, data.data);

    struct digest code;
    hmac_sha256_digest(&state, sizeof(code), code.bytes);
    return code;
}

static struct digest code_of(const struct seal *seal, const char *variant, size_t size)
{
    return authenticate(seal, "jitc entry 1", span_of(variant + DIGEST_BYTES, size - DIGEST_BYTES));
}

struct digest seal_name(const struct seal *seal)
{
    return authenticate(seal, "jitc name 1", span_of_string(""));
}

int seal_add(const struct seal *seal, const struct entry *entry, struct buffer *object)
{
    size_t start = object->size;
    struct header header = { .toolchain = entry->toolchain,
                             .variant = file_list_digest(&entry->files) };
    buffer_add(object, &header, sizeof(header));
    int r = parcel_pack(entry, object);
    if (r < 0)
        return r;

    char *variant = object->data + start;
    size_t size = object->size - start;
    header.size = htole64(size - sizeof(header));
    memcpy(variant, &header, sizeof(header));
    header.code = code_of(seal, variant, size);
    memcpy(variant, &header, sizeof(header));
    return 0;
}

int seal_next(const struct seal *seal, struct span *rest, struct sealed *ret_sealed)
{
    struct header header;
    const char *variant = rest->data;
    size_t available = rest->size;
    if (available == 0)
        return 0;
    rest->size = 0; /* past a wrong size, nothing can be found */
    if (available < sizeof(header))
        return -EBADMSG;
    memcpy(&header, variant, sizeof(header));
    if (le64toh(header.size) > available - sizeof(header))
        return -EBADMSG;

    size_t size = sizeof(header) + le64toh(header.size);
    *rest = span_of(variant + size, available - size);
    struct digest code = code_of(seal, variant, size);
    if (!memeql_sec(&code, &header.code, sizeof(code)))
        return -EBADMSG;
    *ret_sealed = (struct sealed){
        .toolchain = header.toolchain,
        .variant = header.variant,
        .parcel = span_of(variant + sizeof(header), size - sizeof(header)),
        .whole = span_of(variant, size),
    };
    return 1;
}

int seal_open(const struct seal *seal, const struct sealed *sealed, struct arena *arena,
              struct entry *ret_entry)
{
    int r = parcel_unpack(sealed->parcel, arena, ret_entry);
    if (r < 0)
        return r;
    struct digest variant = file_list_digest(&ret_entry->files);
    bool agrees = digest_equal(&ret_entry->key, &seal->key) &&
                  digest_equal(&ret_entry->toolchain, &sealed->toolchain) &&
                  digest_equal(&variant, &sealed->variant);
    return agrees ? 0 : -EBADMSG;
}
