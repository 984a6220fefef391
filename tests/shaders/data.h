/* The numbers in a block or an image, found through reflection, so that they can be filled in with
 * values of their type and compared as such. */
#pragma once

#include "tests/shaders/work.h"

enum number_kind { NUMBER_UNSIGNED, NUMBER_SIGNED, NUMBER_REAL, NUMBER_NORMALIZED, NUMBER_ADDRESS };

struct number {
    const char *name; /* of the innermost field, or of the image */
    size_t offset;
    unsigned size;
    enum number_kind kind;
};

struct numbers {
    struct number *items;
    size_t count;
    size_t size; /* in bytes */
};

/* A runtime array gets @elements elements. */
struct numbers numbers_in_block(const jitc_program *program, const char *type, size_t elements);
struct numbers numbers_in_image(const struct resource *image);

double number_get(const struct number *number, const uint8_t *data);
void number_set(const struct number *number, uint8_t *data, const char *text);

/* Seeded. Reals lie between -2 and 2; integers and padding have any bits. */
void numbers_randomize(struct numbers numbers, uint8_t *data);
