/* OpenCL's clGet...Info() calls: asking the driver, keeping what it said, and saying it again. */
#pragma once

#include "client/dropin/opencl/layer.h"
#include "proto/format/schema.h"

/* Where a caller wants its answer. */
struct reply {
    size_t capacity;
    void *value;
    size_t *ret_size;
};

cl_int reply_with(struct reply reply, struct span value);

struct answer {
    uint32_t query; /* no two of OpenCL's have the same number */
    uint32_t index; /* of a device or an argument */
    int32_t status;
    struct span value;
};

struct answers {
    struct answer *items;
    size_t count;
};

extern const struct schema answers_schema;

/* One of the kinds of query, about an object and for some of them a device or an argument. */
struct subject {
    enum { ON_PLATFORM, ON_DEVICE, ON_CONTEXT, ON_PROGRAM, ON_BUILD, ON_KERNEL, ON_ARGUMENT } kind;
    void *object;
    cl_device_id device;
    uint32_t index;
};

/* Asks the driver. The value is in @arena, with a NUL after it, and is empty on a failure. */
struct answer answer_ask(struct subject subject, uint32_t query, struct arena *arena);

/* The answer to a query for a number or a handle, or 0. */
uint64_t answer_ask_number(struct subject subject, uint32_t query);

struct devices answer_ask_devices(struct subject subject, uint32_t query, struct arena *arena);

/* Returns NULL if there is none. */
const struct answer *answers_find(const struct answers *answers, uint32_t query, uint32_t index);

cl_int answer_reply(const struct answer *answer, struct reply reply);
