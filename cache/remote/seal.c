/* An object is its variants one after another, the newest first. A variant of format 2 is:
 *
 *       0  its code
 *      32  "jitc entry 2", and zeros
 *      64  the salt
 *      96  u64  size of the rest (little-endian)
 *     104  the toolchain's identity                  \
 *     136  the digest of the file list                | encrypted with ChaCha20
 *     168  the parcel (see proto/format/parcel.h)    /
 *
 * Four things are the HMAC-SHA-256, under the secret, of a purpose and the namespace, each with a
 * NUL, then the entry's key, then some data:
 *
 *     the object's name    "jitc name 1"      none
 *     the salt             "jitc salt 2"      what is to be encrypted
 *     the cipher's key     "jitc cipher 2"    the salt
 *     the code             "jitc entry 1"     all of the variant that follows the code
 *
 * So no key encrypts two texts, whatever a machine's random numbers are, and the nonce is zero.
 *
 * Format 1, which is only read, has the toolchain at 32, the file list's digest at 64 and a plain
 * parcel at 104. A program that knows only that takes a variant of format 2 for an authentic one of
 * some other toolchain, and leaves it alone. */
#include "cache/remote/seal.h"

#include "proto/format/parcel.h"

#include <endian.h>
#include <nettle/chacha.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>

struct label {
    struct digest toolchain;
    struct digest variant;
};

struct header {
    struct digest code;
    union {
        struct {
            struct digest format;
            struct digest salt;
        };
        struct label label; /* in format 1 */
    };
    uint64_t size;
};

static const struct digest format_2 = { "jitc entry 2" };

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

/* Encrypts or decrypts the first @size bytes of what follows @header. */
static void apply_cipher(const struct seal *seal, const struct header *header, const void *from,
                         size_t size, void *to)
{
    struct digest key = authenticate(seal, "jitc cipher 2", span_of(&header->salt, DIGEST_BYTES));
    struct chacha_ctx cipher;
    chacha_set_key(&cipher, key.bytes);
    chacha_set_nonce(&cipher, (const uint8_t[CHACHA_NONCE_SIZE]){ 0 });
    chacha_crypt(&cipher, size, to, from);
}

struct digest seal_name(const struct seal *seal)
{
    return authenticate(seal, "jitc name 1", span_of_string(""));
}

int seal_add(const struct seal *seal, const struct entry *entry, struct buffer *object)
{
    size_t start = object->size;
    struct header header = { .format = format_2 };
    struct label label = { entry->toolchain, file_list_digest(&entry->files) };
    buffer_add(object, &header, sizeof(header));
    buffer_add(object, &label, sizeof(label));
    int r = parcel_pack(entry, object);
    if (r < 0)
        return r;

    char *variant = object->data + start, *text = variant + sizeof(header);
    size_t size = object->size - start, text_size = size - sizeof(header);
    header.salt = authenticate(seal, "jitc salt 2", span_of(text, text_size));
    header.size = htole64(text_size);
    apply_cipher(seal, &header, text, text_size, text);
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

    struct label label = header.label;
    if (digest_equal(&header.format, &format_2)) {
        if (le64toh(header.size) < sizeof(label))
            return -EBADMSG;
        apply_cipher(seal, &header, variant + sizeof(header), sizeof(label), &label);
    }
    *ret_sealed = (struct sealed){ label.toolchain, label.variant, span_of(variant, size) };
    return 1;
}

static int unpack(const struct seal *seal, struct span variant, struct arena *arena,
                  struct entry *ret_entry)
{
    struct header header;
    memcpy(&header, variant.data, sizeof(header));
    struct span text = span_of((const char *)variant.data + sizeof(header), le64toh(header.size));
    if (!digest_equal(&header.format, &format_2))
        return parcel_unpack(text, arena, ret_entry);

    CLEANUP(freep) char *plain = malloc(text.size);
    if (!plain)
        return -ENOMEM;
    apply_cipher(seal, &header, text.data, text.size, plain);
    return parcel_unpack(span_of(plain + sizeof(struct label), text.size - sizeof(struct label)),
                         arena, ret_entry);
}

int seal_open(const struct seal *seal, const struct sealed *sealed, struct arena *arena,
              struct entry *ret_entry)
{
    int r = unpack(seal, sealed->whole, arena, ret_entry);
    if (r < 0)
        return r;
    struct digest variant = file_list_digest(&ret_entry->files);
    bool agrees = digest_equal(&ret_entry->key, &seal->key) &&
                  digest_equal(&ret_entry->toolchain, &sealed->toolchain) &&
                  digest_equal(&variant, &sealed->variant);
    return agrees ? 0 : -EBADMSG;
}
