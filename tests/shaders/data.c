#include "tests/shaders/data.h"

#include <err.h>
#include <sys/param.h>

static const struct scalar {
    const char *name, *prefix;
    unsigned size;
    enum number_kind kind;
} scalars[] = {
    { "float", "", 4, NUMBER_REAL },           { "double", "d", 8, NUMBER_REAL },
    { "float16_t", "f16", 2, NUMBER_REAL },    { "int", "i", 4, NUMBER_SIGNED },
    { "uint", "u", 4, NUMBER_UNSIGNED },       { "int8_t", "i8", 1, NUMBER_SIGNED },
    { "uint8_t", "u8", 1, NUMBER_UNSIGNED },   { "int16_t", "i16", 2, NUMBER_SIGNED },
    { "uint16_t", "u16", 2, NUMBER_UNSIGNED }, { "int64_t", "i64", 8, NUMBER_SIGNED },
    { "uint64_t", "u64", 8, NUMBER_UNSIGNED },
};

struct walk {
    const jitc_program *program;
    size_t elements;
    struct numbers numbers;
};

static void add_number(struct numbers *numbers, struct number number)
{
    if (powerof2(numbers->count))
        numbers->items = reallocarray(numbers->items, 2 * numbers->count + 1, sizeof(number));
    numbers->items[numbers->count++] = number;
    numbers->size = MAX(numbers->size, number.offset + number.size);
}

/* A scalar, a vector or a matrix, column by column. */
static bool add_matrix(struct walk *walk, const jitc_field *field, const char *type, size_t offset)
{
    for (const struct scalar *scalar = scalars; scalar < scalars + COUNT_OF(scalars); scalar++) {
        const char *shape = string_after(type, scalar->prefix) ?: "";
        const char *vector = string_after(shape, "vec"), *matrix = string_after(shape, "mat");
        unsigned columns = 1, rows = 1;

        if (vector) {
            rows = strtoul(vector, NULL, 10);
        } else if (matrix) {
            columns = strtoul(matrix, NULL, 10);
            rows = strchr(matrix, 'x') ? strtoul(strchr(matrix, 'x') + 1, NULL, 10) : columns;
        } else if (!string_equal(type, scalar->name)) {
            continue;
        }
        for (size_t i = 0; i < (size_t)columns * rows; i++) {
            size_t major = field->row_major ? i % rows : i / rows,
                   minor = field->row_major ? i / rows : i % rows;
            add_number(&walk->numbers, (struct number){ field->name,
                                                        offset + major * field->matrix_stride +
                                                            minor * scalar->size,
                                                        scalar->size, scalar->kind });
        }
        return true;
    }
    return false;
}

static void add_field(struct walk *walk, const jitc_field *field, size_t offset);

static void add_struct(struct walk *walk, const char *name, size_t offset)
{
    for (size_t i = 0; i < walk->program->struct_count; i++) {
        const jitc_struct *block = walk->program->structs[i];
        if (!string_equal(block->name, name))
            continue;
        for (size_t j = 0; j < block->field_count; j++)
            add_field(walk, block->fields[j], offset + block->fields[j]->offset);
        return;
    }
    errx(EXIT_FAILURE, "the metadata has no struct %s", name);
}

static char *element_type(const char *type)
{
    return arena_copy(&work_arena, type, strcspn(type, "["));
}

static void add_field(struct walk *walk, const jitc_field *field, size_t offset)
{
    const char *type = element_type(field->type), *bracket = strchr(field->type, '[');
    size_t outer = bracket ? strtoul(bracket + 1, NULL, 10) ?: walk->elements : 1, inner = 1;

    while (bracket && (bracket = strchr(bracket + 1, '[')))
        inner *= strtoul(bracket + 1, NULL, 10);
    for (size_t i = 0; i < outer * inner; i++, offset += field->array_stride / inner) {
        if (strchr(type, '*'))
            add_number(&walk->numbers,
                       (struct number){ field->name, offset, sizeof(uint64_t), NUMBER_ADDRESS });
        else if (!add_matrix(walk, field, type, offset))
            add_struct(walk, type, offset);
    }
    if (field->array_stride)
        walk->numbers.size = MAX(walk->numbers.size, offset);
}

struct numbers numbers_in_block(const jitc_program *program, const char *type, size_t elements)
{
    struct walk walk = { .program = program, .elements = elements };
    add_struct(&walk, element_type(type), 0);
    return walk.numbers;
}

struct numbers numbers_in_image(const struct resource *image)
{
    static const enum number_kind kinds[] = {
        [JITC_CHANNEL_UNORM] = NUMBER_NORMALIZED, [JITC_CHANNEL_SRGB] = NUMBER_NORMALIZED,
        [JITC_CHANNEL_SNORM] = NUMBER_NORMALIZED, [JITC_CHANNEL_UINT] = NUMBER_UNSIGNED,
        [JITC_CHANNEL_SINT] = NUMBER_SIGNED,      [JITC_CHANNEL_FLOAT] = NUMBER_REAL,
    };
    const struct format *format = image->format;
    struct numbers numbers = { 0 };

    for (size_t offset = 0; offset < image->descriptor.size; offset += format->channel_size)
        add_number(&numbers, (struct number){ image->binding->name, offset, format->channel_size,
                                              kinds[format->channel_type] });
    return numbers;
}

union bits {
    uint64_t integer;
    _Float16 half;
    float single;
    double wide;
};

double number_get(const struct number *number, const uint8_t *data)
{
    union bits bits = { 0 };
    unsigned spare = 64 - 8 * number->size;

    memcpy(&bits, data + number->offset, number->size);
    if (number->kind == NUMBER_REAL)
        return number->size == 2 ? (double)bits.half : number->size == 4 ? bits.single : bits.wide;
    return number->kind == NUMBER_SIGNED ? (double)((int64_t)(bits.integer << spare) >> spare)
                                         : (double)bits.integer;
}

static void set_real(const struct number *number, uint8_t *data, double value)
{
    union bits bits = { .wide = value };

    if (number->size == 2)
        bits.half = (_Float16)value;
    else if (number->size == 4)
        bits.single = (float)value;
    memcpy(data + number->offset, &bits, number->size);
}

void number_set(const struct number *number, uint8_t *data, const char *text)
{
    if (number->kind == NUMBER_REAL)
        set_real(number, data, strtod(text, NULL));
    else
        memcpy(data + number->offset, &(long long){ strtoll(text, NULL, 0) }, number->size);
}

void numbers_randomize(struct numbers numbers, uint8_t *data)
{
    static unsigned short seed[3] = { 1, 2, 3 };

    for (size_t i = 0; i < numbers.size; i++)
        data[i] = (uint8_t)(nrand48(seed) >> 16);
    for (size_t i = 0; i < numbers.count; i++)
        if (numbers.items[i].kind == NUMBER_REAL)
            set_real(&numbers.items[i], data, 4 * erand48(seed) - 2);
}
