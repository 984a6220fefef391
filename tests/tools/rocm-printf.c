/* rocm-printf CODE-OBJECT RECORDS old|new: prints printf records as ROCm's OpenCL runtime would, by
 * the table in the code object. This is a model of that runtime with its faults, which are noted
 * where they come in. It ends the program on a vector, and wherever the runtime would print an
 * error. */
#include "tests/support/harness.h"

#include <msgpack.h>

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

#define TABLE_KEY "amdhsa.printf"
#define LETTERS "cdieEfgGaosuxXp" /* which lack F and A */
#define MOST 1024

struct row {
    size_t count, sizes[MOST];
    size_t length;
    char format[MOST];
};

/* A string counts as a null pointer if this many of its first bytes are zero. */
static size_t null_bytes;

static struct row parse_row(msgpack_object_str text)
{
    static const char *const escapes[] = { "\a\\a", "\b\\b", "\f\\f", "\n\\n",
                                           "\r\\r", "\v\\v", ":\\72" };
    struct row row = { 0 };
    char *at = strchr(text.ptr, ':');
    row.count = strtoul(at + 1, &at, 10);
    CHECK(row.count < MOST && text.size < MOST);
    for (size_t i = 0; i < row.count; i++)
        row.sizes[i] = strtoul(at + 1, &at, 10);

    bool ends_line = false;
    for (at++; at < text.ptr + text.size; at++) {
        char character = *at;
        ends_line = string_after(at, "\\n");
        for (size_t i = 0; i < COUNT_OF(escapes) && character == '\\'; i++) {
            if (string_after(at, escapes[i] + 1)) {
                character = escapes[i][0];
                at += strlen(escapes[i]) - 2;
            }
        }
        row.format[row.length++] = character;
    }
    if (!ends_line)
        row.format[row.length++] = '\n';
    return row;
}

/* Returns the position of the first of @set from @start on, or the format's length. */
static size_t find(const struct row *row, size_t start, const char *set)
{
    while (start < row->length && (!row->format[start] || !strchr(set, row->format[start])))
        start++;
    return start;
}

/* Returns how many bytes the runtime takes the string to have. */
static size_t print_string(const char *format, const char *string)
{
    bool is_null = memcmp(string, "\0\0\0", null_bytes) == 0;
    printf(format, is_null ? NULL : string);
    return is_null ? strlen("(null)") : strlen(string) + 1;
}

static void print_text(const char *text, size_t length)
{
    char copy[MOST + 4] = "";
    print_string(text_of("%%s"), memcpy(copy, text, length));
}

/* @cut is a conversion and the text before it. The runtime looks for modifiers in both. */
static size_t print_value(char *cut, size_t length, const char *value, size_t size)
{
    if (cut[strlen(cut) - 1] == 's')
        return print_string(cut, value);

    CHECK(size == 4 || size == 8);
    union {
        uint64_t integer;
        double real;
        float single;
    } number = { 0 };
    memcpy(&number, value, size);
    bool is_real = strchr("eEfgGa", cut[length - 1]);
    bool is_byte = size == 4 && !is_real && strstr(cut, "hh");
    if (is_byte || (strstr(cut, "hl") && (size == 4 || is_real))) {
        char *first = strpbrk(cut, is_byte ? "h" : "hl");
        memmove(first, first + 2, strlen(first + 2) + 1);
    }

    if (is_real)
        printf(cut, size == 4 ? number.single : number.real);
    else if (size == 4)
        printf(cut, is_byte ? (uint8_t)number.integer : (uint32_t)number.integer);
    else
        printf(text_of("%.*sl%c", (int)length - 1, cut, cut[length - 1]), number.integer);
    return size;
}

static void print_record(struct row row, const char *values)
{
    size_t done = 0;
    for (size_t i = 0; i < row.count;) {
        size_t start = find(&row, done, "%") + 1;
        CHECK(start <= row.length);
        while (row.format[start] == ' ')
            memmove(&row.format[start], &row.format[start + 1], row.length-- - start);

        size_t letter = find(&row, start, LETTERS);
        if (find(&row, start, "%n") < letter) {
            row.format[start - 1] = row.format[start];
            print_text(&row.format[done], start - done);
            done = start + 1;
            continue;
        }
        if (letter == row.length)
            return;

        CHECK(find(&row, start, "v") > letter);
        char cut[MOST] = "";
        memcpy(cut, &row.format[done], letter + 1 - done);
        values += ALIGN_UP(print_value(cut, letter + 1 - done, values, row.sizes[i++]), 4);
        done = letter + 1;
    }
    print_text(&row.format[done], row.length - done);
}

int main(int argc, char **argv)
{
    CLEANUP(buffer_free) struct buffer object = { 0 };
    CLEANUP(buffer_free) struct buffer records = { 0 };
    CHECK(argc == 4 && buffer_read_file(&object, argv[1], GIB) == 0 &&
          buffer_read_file(&records, argv[2], GIB) == 0);
    null_bytes = string_equal(argv[3], "old") ? 4 : 1;

    const char *key = memmem(object.data, object.size, TABLE_KEY, strlen(TABLE_KEY));
    CHECK(key);
    size_t offset = (size_t)(key - object.data) + strlen(TABLE_KEY);
    CLEANUP(msgpack_unpacked_destroy) msgpack_unpacked table = { 0 };
    CHECK(msgpack_unpack_next(&table, object.data, object.size, &offset) > 0);

    /* An id of 0 ends the records. */
    for (uint32_t id, at = 0; memcpy(&id, records.data + at, sizeof(id)), id != 0;) {
        CHECK(id <= table.data.via.array.size);
        msgpack_object_str text = table.data.via.array.ptr[id - 1].via.str;
        CHECK(strtoul(text.ptr, NULL, 10) == id);
        struct row row = parse_row(text);
        at += sizeof(id);
        print_record(row, records.data + at);
        for (size_t i = 0; i < row.count; i++)
            at += (uint32_t)row.sizes[i];
    }
    return EXIT_SUCCESS;
}
