/* The configuration of one of piglit's program tests, as its doc_program.cl describes it. */
#pragma once

#include "client/launch/values.h"
#include "proto/base/arena.h"

#define MAX_ARGS 64

struct test_values {
    bool given;
    bool is_buffer;
    struct value_type type;
    size_t count; /* of scalars */
    size_t size;
    char *data; /* NULL for a null pointer, or for local memory */
    double tolerance;
    bool in_ulps;
};

struct test_case {
    const char *name;
    const char *kernel;
    uint32_t dimensions;
    uint64_t global_size[3];
    uint64_t global_offset[3];
    uint64_t local_size[3];
    struct test_values in[MAX_ARGS];
    struct test_values out[MAX_ARGS];
    size_t arg_count;
    const char *problem; /* why it cannot be read, or NULL */
    struct test_case *prev, *next;
};

struct test_config {
    struct test_case *cases;
    bool needs_opencl_2;
    bool names_devices;
};

/* @text is a .program_test file, or a source with such a text in a comment. */
struct test_config config_parse(struct arena *arena, const char *text);
