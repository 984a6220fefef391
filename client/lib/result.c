#include "client/lib/result.h"

#include "client/lib/error.h"

#include <stdatomic.h>
#include <sys/param.h>

struct decoded_program {
    struct arena arena;
    jitc_program program;
};

int result_new(struct slabs *slabs, const struct digest *key, struct span target,
               struct span record, uint64_t compile_us, jitc_result **ret_result)
{
    size_t size = sizeof(jitc_result) + record.size;
    struct slab *slab = NULL;
    void *piece = slabs ? slabs_take(slabs, size, &slab) : NULL;
    CLEANUP(jitc_result_freep) jitc_result *result = piece ?: malloc(size);
    if (!result)
        return -ENOMEM;
    *result = (jitc_result){ .slab = slab, .size = size, .key = *key, .compile_us = compile_us };
    memcpy(result->target, target.data, MIN(target.size, LIMIT_LABEL_BYTES));
    if (record.size > 0)
        memcpy(result->bytes, record.data, record.size);

    int r = record_parse(span_of(result->bytes, record.size), &result->record);
    if (r == 0)
        *ret_result = MOVE(result);
    return r;
}

void result_set_hit(jitc_result *result, uint64_t waited_us)
{
    result->hit = true;
    result->saved_us = result->compile_us - MIN(result->compile_us, waited_us);
}

int result_code(const jitc_result *result)
{
    if (!result->record.rejected)
        return 0;
    return error_set(JITC_ERROR_REJECTED, "the source was rejected; the result's log says why");
}

static void decoded_free(struct decoded_program *decoded)
{
    if (decoded)
        arena_free(&decoded->arena);
    free(decoded);
}
DEFINE_CLEANUP(struct decoded_program *, decoded_free)

void jitc_result_free(jitc_result *result)
{
    if (!result)
        return;
    decoded_free(result->decoded);
    if (result->slab)
        slab_give_back(result->slab, result, result->size);
    else
        free(result);
}

const void *jitc_result_binary(const jitc_result *result, size_t *ret_size)
{
    bool has_binary = result && !result->record.rejected;
    if (ret_size)
        *ret_size = has_binary ? result->record.binary.size : 0;
    return has_binary ? result->record.binary.data : NULL;
}

const char *jitc_result_log(const jitc_result *result)
{
    return result ? result->record.log.data : "";
}

const jitc_program *jitc_result_program(const jitc_result *result)
{
    if (!result)
        return NULL;
    _Atomic(struct decoded_program *) *shared = &((jitc_result *)result)->decoded;
    struct decoded_program *first = atomic_load(shared);
    if (first)
        return &first->program;

    CLEANUP(decoded_freep) struct decoded_program *decoded = calloc(1, sizeof(*decoded));
    if (!decoded || record_program(&result->record, &decoded->arena, &decoded->program) < 0)
        return NULL;
    if (atomic_compare_exchange_strong(shared, &first, decoded))
        first = MOVE(decoded);
    return &first->program;
}

const jitc_kernel *jitc_result_kernel(const jitc_result *result, const char *name)
{
    const jitc_program *program = name ? jitc_result_program(result) : NULL;
    for (size_t i = 0; program && i < program->kernel_count; i++)
        if (string_equal(program->kernels[i]->name, name))
            return program->kernels[i];
    return NULL;
}

bool jitc_result_is_hit(const jitc_result *result)
{
    return result && result->hit;
}

uint64_t jitc_result_compile_us(const jitc_result *result)
{
    return result ? result->compile_us : 0;
}

void jitc_result_key(const jitc_result *result, char key[JITC_ID_SIZE])
{
    if (key)
        key[0] = '\0';
    if (key && result)
        memcpy(key, digest_format(&result->key).text, JITC_ID_SIZE);
}
