#include "client/dropin/core/source.h"

#include "client/dropin/core/reasons.h"

#include <sys/param.h>

void source_free(struct source *source)
{
    buffer_free(&source->main);
    buffer_free(&source->headers);
    buffer_free(&source->header_words);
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

/* A table of the words last seen leaves most repeats out of the list. */
void source_list_words(struct source *source)
{
    enum { SLOT_COUNT = 1 << 14 };
    if (source->headers.size == 0)
        return;
    CLEANUP(freep) struct span *seen = calloc(SLOT_COUNT, sizeof(*seen));
    const char *at = buffer_string(&source->headers);
    for (const char *end = at + source->headers.size; seen && at < end; at++) {
        const char *start = at;
        uint32_t hash = 0;
        for (; is_word_character(*at); at++)
            hash = hash * 31 + (unsigned char)*at;

        struct span word = span_of(start, (size_t)(at - start));
        if (word.size > 0 && !span_equal(seen[hash % SLOT_COUNT], word)) {
            seen[hash % SLOT_COUNT] = word;
            buffer_add(&source->header_words, start, word.size + 1);
        }
    }
}

/* A text with the same words as the headers. */
static const struct buffer *header_words(const struct source *source)
{
    const struct buffer *words = &source->header_words;
    return words->size > 0 && !words->failed ? words : &source->headers;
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

/* Notes each word of @text that is a piece of @word and has at least @min_size characters. Bit n of
 * @pieces[i] stands for the n characters from i on. Returns the size of the longest piece. */
static size_t find_pieces(const struct buffer *text, struct span word, size_t min_size,
                          uint64_t *pieces)
{
    const char *letters = word.data;
    size_t longest = 0;
    for (const char *at = buffer_string(text), *end = at + text->size; at < end; at++) {
        size_t size = source_word_at(at).size;
        for (size_t i = 0; size >= min_size && size < 64 && i + size <= word.size; i++) {
            if (letters[i] == *at && memcmp(letters + i, at, size) == 0) {
                pieces[i] |= UINT64_C(1) << size;
                longest = MAX(longest, size);
            }
        }
        at += size;
    }
    return longest;
}

/* Whether ## could make @word of any number of pieces; with @needs_main, one of them must be in the
 * main source. A single character in a header is no piece, since large headers have all of them. */
static bool may_paste(const struct source *source, struct span word, bool needs_main)
{
    enum { REACHED = 1, REACHED_WITH_MAIN = 2 };
    CLEANUP(freep) uint64_t *in_main = calloc(3 * (word.size + 1), sizeof(uint64_t));
    if (!in_main)
        return true;
    uint64_t *in_headers = in_main + word.size + 1;
    uint64_t *reached = in_headers + word.size + 1;

    /* Headers are large, and a caller may ask about hundreds of their macros. A single character
     * of the main source is a reason to read them only for one of the compiler's own names. */
    size_t longest = find_pieces(&source->main, word, 1, in_main);
    if (needs_main && longest < (string_after(word.data, "__") ? 1 : 2))
        return false;
    if (!has_paste(&source->main) && !has_paste(&source->headers))
        return false;
    find_pieces(header_words(source), word, 2, in_headers);

    reached[0] = REACHED;
    for (size_t i = 0; i < word.size; i++)
        for (size_t size = 1; reached[i] && size < 64 && i + size <= word.size; size++)
            reached[i + size] |= (in_main[i] >> size & 1 ? REACHED_WITH_MAIN : 0) |
                                 (in_headers[i] >> size & 1 ? reached[i] : 0);
    return reached[word.size] & REACHED_WITH_MAIN || (reached[word.size] && !needs_main);
}

bool source_main_may_use(const struct source *source, struct span word)
{
    return has_word(&source->main, word) || may_paste(source, word, true);
}

bool source_may_use(const struct source *source, struct span word)
{
    return has_word(header_words(source), word) || source_main_may_use(source, word);
}

bool source_may_use_clock(const struct source *source)
{
    static const char *const macros[] = { "__TIME__", "__DATE__", "__TIMESTAMP__" };
    for (size_t i = 0; i < COUNT_OF(macros); i++) {
        struct span word = span_of_string(macros[i]);
        if (has_word(&source->main, word) || has_word(header_words(source), word) ||
            may_paste(source, word, false))
            return true;
    }
    return false;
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
    if (source->main.failed || source->headers.failed)
        return REASON_NO_MEMORY;

    /* A driver may assemble as late as the first launch, long after the watch has ended. */
    if (has_file_directive(&source->main) || has_file_directive(&source->headers))
        return "inline assembly reads a file";
    return NULL;
}
