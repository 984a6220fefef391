/* A result's record and its metadata, through the calls that a driver makes on it. */
#include "client/lib/result.h"

#include <assert.h>

static void check_record(struct span record)
{
    CLEANUP(jitc_result_freep) jitc_result *result = NULL;
    if (result_new(NULL, &(struct digest){ 0 }, span_of_string(""), record, 0, &result) < 0)
        return;

    size_t size;
    const char *binary = jitc_result_binary(result, &size);
    assert(!binary || binary[size] == '\0');
    assert(size + strlen(jitc_result_log(result)) < record.size);

    const jitc_program *program = jitc_result_program(result);
    if (!program)
        return;
    struct hasher reads_everything;
    hasher_init(&reads_everything);
    schema_hash(&program_schema, program, &reads_everything);
    assert(program->kernel_count == 0 || jitc_result_kernel(result, program->kernels[0]->name));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_record(span_of(data, size));

    CLEANUP(buffer_free) struct buffer wrapped = { 0 };
    record_encode(&(struct record){ .metadata = span_of(data, size) }, &wrapped);
    check_record(buffer_span(&wrapped));
    return 0;
}
