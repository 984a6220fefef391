#include "client/dropin/core/source.h"

#include "client/dropin/core/reasons.h"

void source_free(struct source *source)
{
    buffer_free(&source->main);
    buffer_free(&source->headers);
}

/* Copies @text to @out without each backslash that ends a line. Returns the size of the copy. */
static size_t splice_lines(struct span text, char *out)
{
    const char *at = text.data;
    const char *end = at + text.size;
    char *to = out;
    for (const char *slash; at < end && (slash = memchr(at, '\\', (size_t)(end - at)));) {
        const char *next = slash + 1;
        while (next < end && (*next == ' ' || *next == '\t' || *next == '\r'))
            next++;
        bool ends_line = next < end && *next == '\n';
        to = mempcpy(to, at, (size_t)(slash - at) + !ends_line);
        at = ends_line ? next + 1 : slash + 1;
    }
    if (at < end)
        to = mempcpy(to, at, (size_t)(end - at));
    return (size_t)(to - out);
}

static const char *after(const char *at, const char *end, struct span mark)
{
    const char *found = memmem(at, (size_t)(end - at), mark.data, mark.size);
    return found ? found + mark.size : end;
}

/* Skips a raw string, R"mark( ... )mark", given its first quote. */
static const char *skip_raw_string(const char *quote, const char *end)
{
    char close[20] = ")";
    size_t size = strcspn(quote + 1, "( \n");
    if (size > 16 || quote[1 + size] != '(')
        return end;
    memcpy(close + 1, quote + 1, size);
    close[size + 1] = '"';
    return after(quote + 1, end, span_of(close, size + 2));
}

/* A literal that is left open ends with its line, as an apostrophe in "#if 0" does. */
static const char *skip_literal(const char *quote, const char *end)
{
    const char *at = quote + 1;
    while (at < end && *at != *quote && *at != '\n')
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    return at < end ? at + 1 : end;
}

/* Works in place on @text, which a NUL follows. Returns the new size. */
static size_t drop_comments(char *text, size_t size)
{
    const char *end = text + size;
    char *to = text;
    for (const char *at = text; at < end;) {
        const char *next;
        if (at[0] == '/' && (at[1] == '*' || at[1] == '/')) {
            at = at[1] == '*' ? after(at + 2, end, span_of("*/", 2)) : at + strcspn(at, "\r\n");
            *to++ = ' ';
            continue;
        }
        if (*at == '"' && to > text && to[-1] == 'R')
            next = skip_raw_string(at, end);
        else if (*at == '"' || *at == '\'')
            next = skip_literal(at, end);
        else
            next = at + 1 + strcspn(at + 1, "/\"'");
        memmove(to, at, (size_t)(next - at));
        to += next - at;
        at = next;
    }
    return (size_t)(to - text);
}

static void add_as_written(struct buffer *out, struct span text)
{
    char *room = buffer_reserve(out, text.size + 1);
    if (!room)
        return;
    size_t size = splice_lines(text, room);
    room[size] = '\0';
    size = drop_comments(room, size);
    room[size] = '\n';
    buffer_advance(out, size + 1);
}

/* Writes @text with its trigraphs replaced, or nothing if it has none. */
static void replace_trigraphs(struct span text, struct buffer *out)
{
    static const char marks[] = "=/'()!<>-";
    static const char meanings[] = "#\\^[]|{}~";
    if (text.size == 0)
        return;

    const char *rest = text.data;
    const char *end = rest + text.size;
    for (const char *at = rest; (at = memchr(at, '?', (size_t)(end - at))) && end - at > 2; at++) {
        const char *mark = at[1] == '?' && at[2] ? strchr(marks, at[2]) : NULL;
        if (!mark)
            continue;
        buffer_add(out, rest, (size_t)(at - rest));
        buffer_add(out, &meanings[mark - marks], 1);
        rest = at + 3;
    }
    if (rest != text.data)
        buffer_add(out, rest, (size_t)(end - rest));
}

void source_add(struct buffer *out, struct span text)
{
    add_as_written(out, text);

    /* Whether trigraphs count depends on the compiler and the standard, so both readings do. */
    CLEANUP(buffer_free) struct buffer replaced = { 0 };
    replace_trigraphs(text, &replaced);
    if (replaced.size > 0)
        add_as_written(out, buffer_span(&replaced));
    out->failed |= replaced.failed;
}

/* isalnum() will not do, because it follows the program's locale. */
static bool is_word_character(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

struct span source_word_at(const char *text)
{
    size_t size = 0;
    while (is_word_character(text[size]))
        size++;
    return span_of(text, size);
}

const char *source_find_word(const struct buffer *text, const char *from, struct span word)
{
    if (text->size == 0)
        return NULL;
    const char *end = text->data + text->size;
    for (; (from = memmem(from, (size_t)(end - from), word.data, word.size)); from++)
        if ((from == text->data || !is_word_character(from[-1])) &&
            !is_word_character(from[word.size]))
            return from;
    return NULL;
}

static bool has_word(const struct buffer *text, struct span word)
{
    return source_find_word(text, text->data, word);
}

static bool has_text(const struct buffer *text, const char *part)
{
    return text->size > 0 && memmem(text->data, text->size, part, strlen(part));
}

/* Trigraphs in options are not replaced, so the one for "#" counts as half of a "##". */
static bool has_paste(const struct buffer *text)
{
    return has_text(text, "##") || has_text(text, "%:%:") || has_text(text, "?\?=");
}

/* The longer piece is rare, so it is looked for first. */
static bool has_pieces(const struct source *source, struct span longer, struct span shorter)
{
    if (has_word(&source->main, longer))
        return has_word(&source->main, shorter) || has_word(&source->headers, shorter);
    return has_word(&source->main, shorter) && has_word(&source->headers, longer);
}

bool source_main_may_use(const struct source *source, struct span word)
{
    if (has_word(&source->main, word))
        return true;

    for (size_t cut = 1; cut < word.size; cut++) {
        struct span head = span_of(word.data, cut);
        struct span tail = span_of((const char *)word.data + cut, word.size - cut);
        if (head.size > tail.size ? has_pieces(source, head, tail) : has_pieces(source, tail, head))
            return has_paste(&source->main) || has_paste(&source->headers);
    }
    return false;
}

bool source_may_use(const struct source *source, struct span word)
{
    return has_word(&source->headers, word) || source_main_may_use(source, word);
}

bool source_may_include(const struct source *source)
{
    return has_text(&source->main, "include") || has_text(&source->main, "__has_embed") ||
           has_text(&source->main, "-imacros") ||
           has_word(&source->main, span_of_string("import")) ||
           has_word(&source->main, span_of_string("embed"));
}

static bool has_file_directive(const struct buffer *text)
{
    return has_text(text, ".inc") && (has_text(text, ".incbin") || has_text(text, ".include ") ||
                                      has_text(text, ".include\\"));
}

const char *source_untrackable(const struct source *source)
{
    static const char *const clock_macros[] = { "__TIME__", "__DATE__", "__TIMESTAMP__" };
    if (source->main.failed || source->headers.failed)
        return REASON_NO_MEMORY;

    for (size_t i = 0; i < COUNT_OF(clock_macros); i++)
        if (source_may_use(source, span_of_string(clock_macros[i])))
            return "the source uses the date or the time";

    /* A driver may assemble as late as the first launch, long after the watch has ended. */
    if (has_file_directive(&source->main) || has_file_directive(&source->headers))
        return "inline assembly reads a file";
    return NULL;
}
