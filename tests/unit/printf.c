#include "client/include/jitc-printf.h"
#include "proto/abi/printf_format.h"
#include "proto/base/buffer.h"

#include <criterion/criterion.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

#define SIZES(...) (const uint32_t[]){ __VA_ARGS__ }, COUNT_OF(((const uint32_t[]){ __VA_ARGS__ }))

static char *text;

static void free_text(void)
{
    free(MOVE(text));
}

TestSuite(printf, .fini = free_text);

/* Decodes a buffer that has @records, for a program whose one format has the id 7. */
static int decode(const char *format, const uint32_t *sizes, size_t count, struct span records)
{
    const jitc_printf_format *table = &(jitc_printf_format){ 7, format, sizes, count };
    jitc_program program = { .printf_formats = &table, .printf_format_count = 1 };

    /* No larger than it must be, so that a sanitizer sees any read past it. */
    size_t size = PRINTF_HEADER_SIZE + records.size;
    CLEANUP(freep) char *buffer = malloc(size);
    memcpy(buffer, (uint32_t[]){ records.size, records.size }, PRINTF_HEADER_SIZE);
    memcpy(buffer + PRINTF_HEADER_SIZE, records.data, records.size);
    free_text();
    return jitc_printf_decode(&program, buffer, size, &text, NULL);
}

/* What LLVM's own lowering writes for ROCm: a float for %f, two chars widened to words, three lanes
 * in the room of four, and a marker for an empty string. */
Test(printf, reads_the_layout_of_rocm)
{
    struct __attribute__((packed)) {
        uint32_t id;
        float single;
        double whole;
        int32_t chars[2];
        int16_t shorts[4];
        char word[8];
        uint32_t empty;
        uint64_t pointer;
    } record = { 7, 1.5f, 0.1, { -1, 2 }, { -3, 4, 5, 99 }, "hello", 0xffffff00, 0xabc };

    cr_assert_eq(decode("%f %.17g %v2hhd %v3hd [%6s][%s] %p: 100%%\n", SIZES(4, 8, 8, 8, 8, 4, 8),
                        span_of(&record, sizeof(record))),
                 0);
    cr_assert_str_eq(text, "1.500000 0.10000000000000001 -1,2 -3,4,5 [ hello][] 0xabc: 100%\n");
}

Test(printf, cuts_and_extends_integers_as_the_modifier_says)
{
    uint32_t record[] = { 7, 0x1ff, 0x1ff, 0x18000, (uint32_t)-2, 5, 1 };
    cr_assert_eq(
        decode("%hhd %hhx %hd %ld %d", SIZES(4, 4, 4, 4, 8), span_of(record, sizeof(record))), 0);
    cr_assert_str_eq(text, "-1 ff -32768 -2 5");
}

static void make_conversion(unsigned *seed, char letter, char *format, size_t size)
{
    CLEANUP(buffer_free) struct buffer flags = { 0 };
    for (int count = rand_r(seed) % 4; count > 0; count--)
        buffer_add(&flags, &"-+ #0"[rand_r(seed) % 5], 1);
    if (rand_r(seed) % 2)
        buffer_printf(&flags, "%d", 1 + rand_r(seed) % 30);
    if (rand_r(seed) % 2)
        buffer_printf(&flags, ".%.0d", rand_r(seed) % 20);
    snprintf(format, size, "<%%%s%c>", buffer_string(&flags), letter);
}

Test(printf, agrees_with_the_c_library)
{
    static const char letters[] = "diouxXfFeEgGaA";
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        char letter = letters[round % strlen(letters)];
        char format[32], expected[512];
        make_conversion(&seed, letter, format, sizeof(format));

        uint32_t record[] = { 7, (uint32_t)rand_r(&seed) * 3 >> rand_r(&seed) % 32 };
        float real;
        memcpy(&real, &record[1], sizeof(real));
        if (strchr("diouxX", letter))
            snprintf(expected, sizeof(expected), format, record[1]);
        else
            snprintf(expected, sizeof(expected), format, (double)real);

        cr_assert_eq(decode(format, SIZES(4), span_of(record, sizeof(record))), 0, "%s", format);
        cr_assert_str_eq(text, expected, "%s gave %s, not %s", format, text, expected);
    }
}

Test(printf, refuses_what_opencl_does_not_have)
{
    static const char *const formats[] = { "%n",
                                           "%",
                                           "%*d",
                                           "%v5d",
                                           "%v4s",
                                           "%ls",
                                           "%Lf",
                                           "%1$d",
                                           "%4096d",
                                           "%.4096f",
                                           "%vd",
                                           "%5%",
                                           "%99999999999999999999d" };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *cursor = formats[i];
        struct printf_piece piece;
        cr_assert_eq(printf_format_next(&cursor, &piece), -EINVAL, "%s", formats[i]);
        cr_assert_leq(piece.length, strlen(formats[i]));
    }
}

Test(printf, refuses_damaged_buffers)
{
    uint32_t records[] = { 7, 1, 2, 7, 3, 4 };
    for (size_t size = 0; size <= sizeof(records); size++)
        cr_assert_eq(decode("%d %d;", SIZES(4, 4), span_of(records, size)),
                     size % 12 == 0 ? 0 : -EBADMSG);
    cr_assert_str_eq(text, "1 2;3 4;");

    cr_assert_eq(decode("%d", SIZES(4), span_of(&records[1], 8)), -EBADMSG, "an unknown id");
    cr_assert_eq(decode("%d", SIZES(4, 4), span_of(records, 12)), -EBADMSG, "too many sizes");
    cr_assert_eq(decode("%d %d", SIZES(4), span_of(records, 12)), -EBADMSG, "too few sizes");
    cr_assert_eq(decode("%v8d", SIZES(4), span_of(records, 8)), -EBADMSG, "lanes of no size");

    uint32_t overfull[] = { 100, 100 };
    cr_assert_eq(jitc_printf_decode(&(jitc_program){ 0 }, overfull, sizeof(overfull), &text, NULL),
                 -EBADMSG);
}
