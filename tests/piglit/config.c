#include "tests/piglit/config.h"

#include <sys/param.h>
#include <utlist.h>

#define BLANKS " \t\r"

struct words {
    char **items;
    size_t count;
};

static struct words split(struct arena *arena, char *text)
{
    struct words words = { ARENA_NEW(arena, char *, strlen(text) / 2 + 2), 0 };
    for (char *rest, *word = strtok_r(text, BLANKS, &rest); word;
         word = strtok_r(NULL, BLANKS, &rest))
        words.items[words.count++] = word;
    return words;
}

static bool take(struct words *words, const char *word)
{
    bool found = words->count > 0 && strcasecmp(words->items[0], word) == 0;
    words->items += found;
    words->count -= found;
    return found;
}

/* "tolerance 0.1" or "tolerance 2 ulp", at the end. */
static void take_tolerance(struct words *words, struct test_values *values)
{
    for (size_t i = 0; i + 1 < words->count; i++) {
        if (string_equal(words->items[i], "tolerance")) {
            values->tolerance = strtod(words->items[i + 1], NULL);
            values->in_ulps = i + 2 < words->count;
            words->count = i;
        }
    }
}

/* [buffer] TYPE[LENGTH] (NULL | [repeat] VALUE...) [TOLERANCE] */
static bool parse_values(struct arena *arena, struct words words, struct test_values *values)
{
    *values = (struct test_values){ .given = true, .is_buffer = take(&words, "buffer") };
    if (words.count < 2)
        return false;

    const char *type = *words.items++;
    words.count--;
    size_t type_length = strcspn(type, "[");
    size_t length = type[type_length] ? strtoul(type + type_length + 1, NULL, 0) : 1;
    if (value_type_parse(span_of(type, type_length), &values->type) < 0)
        return false;
    values->count = length * values->type.lanes;
    values->size = length * value_type_size(values->type);

    take_tolerance(&words, values);
    if (take(&words, "null"))
        return true;
    if (take(&words, "repeat") ? words.count == 0 : words.count != values->count)
        return false;

    values->data = arena_alloc(arena, 1, values->size);
    for (size_t i = 0; i < values->count; i++)
        if (value_parse(values->type, words.items[i % words.count],
                        values->data + value_offset(values->type, i)) == -EINVAL)
            return false;
    return true;
}

static void parse_argument(struct arena *arena, struct test_case *test, struct test_values *list,
                           char *text)
{
    size_t index = strtoul(text, &text, 10);
    if (index >= MAX_ARGS || !parse_values(arena, split(arena, text), &list[index]))
        test->problem = arena_printf(arena, "cannot read argument %zu", index);
    else
        test->arg_count = MAX(test->arg_count, index + 1);
}

static void parse_sizes(char *text, uint64_t sizes[3])
{
    for (size_t i = 0; i < 3; i++)
        sizes[i] = strtoull(text, &text, 10);
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (size_t end = strlen(text); end > 0 && strchr(BLANKS, text[end - 1]);)
        text[--end] = '\0';
    return text;
}

static void parse_setting(struct arena *arena, struct test_config *config, struct test_case *test,
                          const char *key, char *value)
{
    if (string_equal(key, "name"))
        test->name = value;
    else if (string_equal(key, "kernel_name"))
        test->kernel = value;
    else if (string_equal(key, "dimensions"))
        test->dimensions = (uint32_t)strtoul(value, NULL, 10);
    else if (string_equal(key, "global_size"))
        parse_sizes(value, test->global_size);
    else if (string_equal(key, "global_offset"))
        parse_sizes(value, test->global_offset);
    else if (string_equal(key, "local_size"))
        parse_sizes(value, test->local_size);
    else if (string_equal(key, "arg_in"))
        parse_argument(arena, test, test->in, value);
    else if (string_equal(key, "arg_out"))
        parse_argument(arena, test, test->out, value);
    else if (string_equal(key, "clc_version_min"))
        config->needs_opencl_2 = strtoul(value, NULL, 10) >= 20;
    else if (string_equal(key, "device_regex"))
        config->names_devices = true;
}

/* Without comments, and with continued lines joined. */
static char *logical_lines(struct arena *arena, const char *text)
{
    const char *start = strstr(text, "/*!");
    const char *end = start ? strstr(start, "!*/") : NULL;
    char *rest = end ? arena_copy(arena, start, (size_t)(end - start)) : arena_strdup(arena, text);

    CLEANUP(buffer_free) struct buffer joined = { 0 };
    for (char *line; (line = strsep(&rest, "\n"));) {
        line = trim(strsep(&line, "#"));
        size_t length = strlen(line);
        bool continues = length > 0 && line[length - 1] == '\\';
        buffer_add(&joined, line, length - continues);
        buffer_add_string(&joined, continues ? " " : "\n");
    }
    return arena_strdup(arena, buffer_string(&joined));
}

struct test_config config_parse(struct arena *arena, const char *text)
{
    struct test_config config = { 0 };
    struct test_case *defaults = ARENA_NEW(arena, struct test_case, 1);
    defaults->dimensions = defaults->global_size[0] = 1;

    struct test_case *current = defaults;
    char *rest = logical_lines(arena, text);
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (string_equal(line, "[test]")) {
            current = ARENA_NEW(arena, struct test_case, 1);
            *current = *defaults;
            DL_APPEND(config.cases, current);
        } else if (strchr(line, ':')) {
            const char *key = trim(strsep(&line, ":"));
            parse_setting(arena, &config, current, key, trim(line));
        }
    }
    return config;
}
