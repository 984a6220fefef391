/* White space separates words. Double quotes group, and are dropped. A backslash protects a quote,
 * white space or another backslash, and before anything else stands for itself, so that
 * -DS=\"a\n\" defines a C string. Single quotes are ordinary: -DC='a' is a character. */
#include "daemon/compiler/pipeline/options.h"

#include <ctype.h>

struct parser {
    const char *next;
    char *room; /* for the words, which are no longer than the text */
    struct arena *arena;
    const char *problem;
};

static bool is_space(char c)
{
    return isspace((unsigned char)c);
}

/* Returns NULL at the end of the text, or after setting the problem. */
static const char *next_word(struct parser *parser)
{
    const char *in = parser->next;
    while (is_space(*in))
        in++;
    if (!*in)
        return NULL;

    const char *start = in;
    const char *word = parser->room;
    bool quoted = false;
    for (; *in && (quoted || !is_space(*in)); in++) {
        if (*in == '"')
            quoted = !quoted;
        else if (*in == '\\' && (in[1] == '"' || in[1] == '\\' || is_space(in[1])))
            *parser->room++ = *++in;
        else
            *parser->room++ = *in;
    }
    *parser->room++ = '\0';
    parser->next = in;
    if (!quoted)
        return word;
    parser->problem = arena_printf(parser->arena, "unclosed quote in the option %.200s", start);
    return NULL;
}

static bool spec_fits(const struct option_spec *spec, const char *word)
{
    const char *rest = string_after(word, spec->name);
    return rest && (spec->form != OPTION_FLAG || !*rest);
}

static const struct option_spec *
find_spec(const char *word, const struct option_spec *const *tables, size_t table_count)
{
    const struct option_spec *best = NULL;
    for (size_t i = 0; i < table_count; i++)
        for (const struct option_spec *spec = tables[i]; spec && spec->name; spec++)
            if (spec_fits(spec, word) && (!best || strlen(spec->name) > strlen(best->name)))
                best = spec;
    return best;
}

static bool is_among(const char *value, const char *values)
{
    for (const char *at = values;; at++) {
        size_t size = strcspn(at, "|");
        if (span_equal(span_of(at, size), span_of_string(value)))
            return true;
        at += size;
        if (!*at)
            return false;
    }
}

/* Returns NULL after setting the problem. */
static const char *take_value(struct parser *parser, const struct option_spec *spec,
                              const char *word)
{
    const char *value = word + strlen(spec->name);
    if (spec->form == OPTION_FLAG)
        return value;
    if (spec->form == OPTION_ARGUMENT && !*value)
        value = next_word(parser);
    if (parser->problem)
        return NULL;

    if (string_is_empty(value))
        parser->problem = arena_printf(parser->arena, "the option %s needs a value", spec->name);
    else if (spec->values && !is_among(value, spec->values))
        parser->problem = arena_printf(parser->arena, "the option %s takes %s, not '%.200s'",
                                       spec->name, spec->values, value);
    return parser->problem ? NULL : value;
}

int options_parse(const char *text, const struct option_spec *const *tables, size_t table_count,
                  struct arena *arena, struct options *ret_options, const char **ret_problem)
{
    size_t size = strlen(text);
    struct parser parser = { .next = text,
                             .room = ARENA_NEW(arena, char, size + 1),
                             .arena = arena };
    struct options options = { .items = ARENA_NEW(arena, struct build_option, size / 2 + 1) };

    for (const char *word = NULL; !parser.problem && (word = next_word(&parser));) {
        const struct option_spec *spec = find_spec(word, tables, table_count);
        if (spec)
            options.items[options.count++] =
                (struct build_option){ spec, take_value(&parser, spec, word) };
        else
            parser.problem = arena_printf(arena, "unknown option '%.200s'", word);
    }
    if (parser.problem) {
        *ret_problem = parser.problem;
        return -EINVAL;
    }
    *ret_options = options;
    return 0;
}

const char *options_value(const struct options *options, const char *name)
{
    for (size_t i = options->count; i-- > 0;)
        if (string_equal(options->items[i].spec->name, name))
            return options->items[i].value;
    return NULL;
}
