/* Entries for the tests of the store, bundles and the remote tier. */
#pragma once

#include "proto/format/entry.h"
#include "proto/format/record.h"
#include "proto/format/request.h"

static inline struct span sample_keep(struct arena *arena, struct buffer *buffer)
{
    struct span kept = span_of(arena_copy(arena, buffer->data, buffer->size), buffer->size);
    buffer_free(buffer);
    return kept;
}

/* Bytes that depend on @seed alone, and do not compress. */
static inline struct span sample_bytes(struct arena *arena, uint64_t seed, size_t size)
{
    uint64_t *words = ARENA_NEW(arena, uint64_t, size / 8 + 1);
    for (size_t i = 0; i <= size / 8; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        words[i] = seed ^ seed >> 32;
    }
    return span_of(words, size);
}

static inline struct digest sample_digest(uint64_t number)
{
    return digest_of(&number, sizeof(number));
}

/* A compiled entry of one kernel, without inputs. Its key is sample_digest(@number), and its
 * toolchain sample_digest(0). */
static inline struct entry sample_entry(struct arena *arena, uint64_t number, size_t binary_size)
{
    const jitc_arg arg = { .name = "x", .type = "float*", .kind = JITC_ARG_BUFFER, .size = 8 };
    const jitc_arg *args[] = { &arg };
    const jitc_kernel kernel = { .name = "saxpy", .args = args, .arg_count = 1 };
    const jitc_kernel *kernels[] = { &kernel };
    struct buffer buffer = { 0 };
    schema_encode(&program_schema, &(jitc_program){ .kernels = kernels, .kernel_count = 1 },
                  &buffer);

    struct record record = {
        .binary = sample_bytes(arena, number, binary_size),
        .metadata = sample_keep(arena, &buffer),
        .log = span_of_string("a warning"),
    };
    record_encode(&record, &buffer);
    return (struct entry){
        .key = sample_digest(number),
        .toolchain = sample_digest(0),
        .name = arena_printf(arena, "k%llu.cl", (unsigned long long)number),
        .target = "gfx1030",
        .options = "",
        .compile_us = 1000,
        .record = sample_keep(arena, &buffer),
    };
}

/* Makes @entry depend on a header, and gives it its inputs. */
static inline void sample_add_inputs(struct arena *arena, struct entry *entry, const char *source,
                                     const char *header)
{
    struct file_ref *files = ARENA_NEW(arena, struct file_ref, 2);
    files[0] = (struct file_ref){ .path = "one/a.h", .kind = FILE_MISSING };
    files[1] = (struct file_ref){
        .path = "two/a.h",
        .kind = FILE_REGULAR,
        .identity = 1,
        .digest = digest_of(header, strlen(header)),
        .stamp = { .trust = STAMP_LOCAL, .inode = 7 },
        .contents = span_of_string(header),
    };
    entry->files = (struct file_list){ files, 2 };

    jitc_request request = { .source = source, .source_size = strlen(source), .name = entry->name };
    struct buffer buffer = { 0 };
    schema_encode(&request_schema, &request, &buffer);
    entry->request = sample_keep(arena, &buffer);
}

/* For fuzzers: each three bytes of @edits are an offset into @bytes, and what to put there. */
static inline void sample_disturb(struct buffer *bytes, struct span edits)
{
    const uint8_t *edit = edits.data;
    for (size_t i = 0; i + 3 <= edits.size; i += 3)
        bytes->data[(size_t)(edit[i] << 8 | edit[i + 1]) % bytes->size] = (char)edit[i + 2];
}
