#include "client/dropin/core/file_name.h"

#include "client/dropin/core/string_set.h"
#include "proto/base/text.h"

#define BLANKS " \t\f\v"

/* What gives a file's name, and how a use of it in a header can give the main file's. */
static const struct builtin {
    const char *name;
    enum { THROUGH_MACROS, THROUGH_DEFAULT_ARGUMENTS, FROM_ANYWHERE } reach;
} builtins[] = {
    { "__FILE__", THROUGH_MACROS },
    { "__builtin_FILE", THROUGH_DEFAULT_ARGUMENTS },
    { "__builtin_source_location", THROUGH_DEFAULT_ARGUMENTS },
    { "__BASE_FILE__", FROM_ANYWHERE },
};

static const char *start_of_line(const struct buffer *text, const char *at)
{
    while (at > text->data && at[-1] != '\n' && at[-1] != '\r')
        at--;
    return at;
}

/* What follows the '#', or its digraph, if @line is a directive, else NULL. */
static const char *directive_of(const char *line)
{
    line = string_without_bom(line);
    line += strspn(line, BLANKS);
    line = string_after(line, "#") ?: string_after(line, "%:");
    return line ? line + strspn(line, BLANKS) : NULL;
}

static struct span word_before(const struct buffer *text, const char *at)
{
    while (at > text->data && strchr(BLANKS "\r\n", at[-1]))
        at--;
    while (at > text->data && source_word_at(at - 1).size > 0)
        at--;
    return source_word_at(at);
}

/* If @at is in a default argument, adds the name of its function to @words and returns true. */
static bool add_function(const struct buffer *text, const char *at, struct string_set *words)
{
    bool follows_equals = false;
    for (int depth = 0; at > text->data && *at != ';' && !(*at == '}' && depth == 0); at--) {
        follows_equals |= *at == '=' && depth == 0;
        depth += (*at == ')') - (*at == '(');
        if (depth < 0 && follows_equals) {
            struct span name = word_before(text, at);
            return name.size > 0 && (string_set_add(words, name) || string_set_has(words, name));
        }
        depth += depth < 0;
    }
    return false;
}

/* Adds to @words each macro in @headers that uses one of them, and with @by_call each function.
 * Returns false if a builtin is used in some other way, which may lead anywhere. */
static bool add_users(const struct buffer *headers, struct string_set *words, bool by_call)
{
    STRING_SET_FOREACH(words, item)
    {
        struct span word = span_of_string(item->text);
        for (const char *at = headers->data; (at = source_find_word(headers, at, word)); at++) {
            const char *directive = directive_of(start_of_line(headers, at));
            const char *definition = directive ? string_after(directive, "define") : NULL;
            struct span macro =
                source_word_at(definition ? definition + strspn(definition, BLANKS) : "");
            if (macro.size > 0)
                string_set_add(words, macro);
            else if (by_call && !directive &&
                     at[word.size + strspn(at + word.size, BLANKS)] == '(' &&
                     !add_function(headers, at, words) && string_after(item->text, "__builtin"))
                return false;
        }
    }
    return !words->failed;
}

static bool may_reach(const struct source *source, const struct builtin *builtin)
{
    CLEANUP(string_set_free) struct string_set words = { 0 };
    string_set_add(&words, span_of_string(builtin->name));
    if (!add_users(&source->headers, &words, builtin->reach == THROUGH_DEFAULT_ARGUMENTS))
        return true;

    STRING_SET_FOREACH(&words, item)
    if (source_main_may_use(source, span_of_string(item->text)))
        return true;
    return false;
}

bool file_name_is_mentioned(const struct source *source)
{
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (source_may_use(source, span_of_string(builtins[i].name)))
            return true;
    return false;
}

bool file_name_may_be_used(const struct source *source)
{
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (builtins[i].reach == FROM_ANYWHERE
                ? source_may_use(source, span_of_string(builtins[i].name))
                : may_reach(source, &builtins[i]))
            return true;
    return false;
}
