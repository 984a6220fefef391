#include "daemon/compiler/languages/clang/preamble.h"

#include "proto/base/array.h"

#include <uthash.h>

/* Each include is a place at which a precompiled header may end, and is looked for. */
#define MAX_INCLUDES 256

/* preamble_text() has clang call each step by this name and its place. */
#define STEP_FILE "<step "
#define INCLUDED_FROM "In file included from "

struct reader {
    struct compilation *comp;
    ARRAY(struct step) steps;
    size_t places, includes;

    struct span source;
    size_t offset, line; /* of the end of the last directive */
    struct step step;    /* under way */
    size_t depth;        /* of #if */
};

static void add_step(struct reader *reader, struct step step)
{
    step.place = reader->places;
    reader->places += step.macro.size == 0;
    reader->includes += step.includes;
    ARRAY_ADD(&reader->steps, step);
}

/* How many arguments the option at @index is, as far as the request can choose their text. */
static size_t option_size(const struct clang_args *args, size_t index)
{
    static const char *const with_value[] = {
        "-D", "-U", "-I", "-isystem", "-internal-isystem", "-include", "-include-pch", NULL,
    };
    return names_find(with_value, args->items[index]) >= 0 && index + 1 < args->count ? 2 : 1;
}

/* Gives "-DNAME=VALUE" or "-UNAME" for the option at @index, or NULL if it is another. */
static const char *definition_at(struct arena *arena, const struct clang_args *args, size_t index)
{
    const char *option = args->items[index];
    if (!string_after(option, "-D") && !string_after(option, "-U"))
        return NULL;
    return option_size(args, index) == 1
               ? option
               : arena_printf(arena, "%s%s", option, args->items[index + 1]);
}

static struct span macro_of(const char *definition)
{
    return span_of(definition + 2, strspn(definition + 2, IDENTIFIER_CHARACTERS));
}

struct definition {
    const char *text;
    bool is_in_prelude;
    UT_hash_handle hh;
};

/* Returns the first definition of the macro that @text defines. */
static struct definition *first_definition(struct arena *arena, struct definition **table,
                                           const char *text)
{
    struct span macro = macro_of(text);
    struct definition *first = NULL;
    HASH_FIND(hh, *table, macro.data, macro.size, first);
    if (first)
        return first;
    first = ARENA_NEW(arena, struct definition, 1);
    first->text = text;
    HASH_ADD_KEYPTR(hh, *table, macro.data, macro.size, first);
    return first;
}

/* After a precompiled header, clang reads definitions by other rules: the last of a name wins
 * silently, and a line's end is no care. Returns false if that could show. */
static bool read_args(struct reader *reader, const struct clang_args *args,
                      const struct clang_args *prelude_args)
{
    struct arena *arena = &reader->comp->arena;
    struct definition *table = NULL;
    for (size_t i = 0; i < prelude_args->count; i += option_size(prelude_args, i)) {
        const char *text = definition_at(arena, prelude_args, i);
        if (text)
            first_definition(arena, &table, text)->is_in_prelude = true;
    }

    bool is_plain = true, includes = false;
    for (size_t i = 0; i < args->count; i += option_size(args, i)) {
        includes |= string_equal(args->items[i], "-include");
        const char *text = definition_at(arena, args, i);
        if (!text)
            continue;
        const struct definition *first = first_definition(arena, &table, text);
        struct span macro = macro_of(text);
        is_plain &= (first->is_in_prelude || string_equal(first->text, text)) && macro.size > 0 &&
                    strchr("=(", text[2 + macro.size]) && !strpbrk(text, "\r\n") &&
                    text[strlen(text) - 1] != '\\';
        add_step(reader, (struct step){ .text = span_of_string(text),
                                        .macro = macro,
                                        .arg = i,
                                        .is_precompiled = first->is_in_prelude });
    }
    HASH_CLEAR(hh, table);
    add_step(reader, (struct step){ .text = span_of_string(""), .includes = includes });
    return is_plain;
}

/* Moves on to @end. Returns false if clang may warn of the text on the way, even in a comment: of a
 * NUL, a trigraph, or a space between a backslash and the line's end. */
static bool pass_text(struct reader *reader, size_t end)
{
    for (const char *text = reader->source.data; reader->offset < end; reader->offset++) {
        const char *at = text + reader->offset;
        size_t spaces = *at == '\\' ? strspn(at + 1, " \t\f\v") : 0;
        if (!*at || string_after(at, "??") || (spaces > 0 && strchr("\r\n", at[1 + spaces])))
            return false;
        reader->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    }
    return true;
}

/* Whether clang may warn of one of the comments in @text, which has only those and white space: of
 * a block comment's start within another, or of a backslash that joins two lines at either end. */
static bool has_odd_comment(struct span text)
{
    const char *at = text.data, *end = at + text.size;
    while (at < end && (at = memchr(at, '/', (size_t)(end - at)))) {
        if (at[1] == '/') {
            at += strcspn(at, "\r\n");
            if (at[-1] == '\\')
                return true;
            continue;
        }
        if (at[1] != '*')
            return true;
        for (at += 2; at < end && !string_after(at, "*/"); at++)
            if (string_after(at, "*\\\n") || string_after(at, "*\\\r") ||
                (string_after(at, "/*") && at[2] != '/'))
                return true;
        at += 2;
    }
    return false;
}

static bool is_among(struct bridge_word word, const char *const *names)
{
    for (; *names; names++)
        if (span_equal(span_of(word.text, word.size), span_of_string(*names)))
            return true;
    return false;
}

#define IS_AMONG(word, ...) is_among(word, (const char *const[]){ __VA_ARGS__, NULL })

static bool is_plain_name(struct bridge_word word)
{
    return word.size > 0 && strspn(word.text, IDENTIFIER_CHARACTERS) == word.size;
}

/* Adds @directive to the step under way. Returns false if a preamble cannot have it. */
static bool extend_step(struct reader *reader, const struct bridge_directive *directive)
{
    struct bridge_word name = directive->name, operand = directive->operand;
    if (IS_AMONG(name, "define", "undef")) {
        if (reader->depth == 0)
            reader->step.macro = span_of(operand.text, operand.size);
        return is_plain_name(operand);
    }
    if (IS_AMONG(name, "include"))
        return reader->step.includes = true;
    if (IS_AMONG(name, "if", "ifdef", "ifndef"))
        return ++reader->depth;
    if (IS_AMONG(name, "endif"))
        return reader->depth-- > 0;
    if (IS_AMONG(name, "pragma"))
        return IS_AMONG(operand, "OPENCL", "nv_diag_suppress");
    return reader->depth > 0 && IS_AMONG(name, "elif", "else", "error");
}

static bool take_directive(void *context, const struct bridge_directive *directive)
{
    struct reader *reader = context;
    const char *text = reader->source.data;
    struct span gap = span_of(text + reader->offset, directive->begin - reader->offset);
    if (!pass_text(reader, directive->begin) || has_odd_comment(gap))
        return false;
    if (reader->depth == 0)
        reader->step = (struct step){ .begin = directive->begin, .line = reader->line };
    if (!pass_text(reader, directive->end) || text[directive->end - 1] != '\n' ||
        !extend_step(reader, directive))
        return false;

    struct step *step = &reader->step;
    step->end = directive->end;
    step->text = span_of(text + step->begin, step->end - step->begin);
    if (reader->depth == 0)
        add_step(reader, *step);
    return reader->includes < MAX_INCLUDES;
}

static const char *directory_of(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return "./";
    while (slash > path && slash[-1] == '/')
        slash--;
    return arena_copy(arena, path, (size_t)(slash + 1 - path));
}

struct preamble preamble_read(struct compilation *comp, const struct clang_args *args,
                              const struct clang_args *prelude_args)
{
    const char *path = clang_source_path(comp);
    const struct source_file *source = NULL;
    struct reader reader = { .comp = comp, .line = 1 };
    if (files_find(comp, path, &source) == 0 && read_args(&reader, args, prelude_args)) {
        reader.source = source->contents;
        bridge_scan_directives(reader.source.data, reader.source.size,
                               comp->request->language != JITC_LANGUAGE_OPENCL, take_directive,
                               &reader);
    } else {
        reader.steps.count = 0;
    }

    while (reader.steps.count > 0 && !reader.steps.items[reader.steps.count - 1].includes)
        reader.steps.count--;
    arena_adopt(&comp->arena, reader.steps.items);
    return (struct preamble){ reader.steps.items, reader.steps.count,
                              directory_of(&comp->arena, path) };
}

static bool is_left_out(const struct step *step)
{
    return step->is_precompiled || step->is_put_off;
}

struct clang_args preamble_other_args(struct compilation *comp, const struct preamble *preamble,
                                      const struct clang_args *args, const char *path)
{
    const struct step *step = preamble->steps, *includes = step;
    while (includes->macro.size > 0)
        includes++;

    struct clang_args other = { .changes = args->changes, .inspect = args->inspect };
    for (size_t i = 0, size = 0; i < args->count; i += size) {
        size = option_size(args, i);
        bool is_definition = step < includes && step->arg == i;
        bool is_dropped = is_definition ? is_left_out(step++)
                          : string_equal(args->items[i], "-include")
                              ? includes->is_precompiled
                              : string_equal(args->items[i], "-include-pch");
        for (size_t k = 0; k < size && !is_dropped; k++)
            CLANG_ARGS_ADD(comp, &other, args->items[i + k]);
    }
    if (path)
        CLANG_ARGS_ADD(comp, &other, "-include-pch", path, "-fno-validate-pch");
    return other;
}

void preamble_hash_args(const struct clang_args *args, struct hasher *hasher)
{
    hasher_add_u64(hasher, args->changes);
    for (size_t i = 0, size = 0; i < args->count; i += size) {
        size = option_size(args, i);
        if (string_after(args->items[i], "-D") || string_after(args->items[i], "-U"))
            continue;
        for (size_t k = 0; k < size; k++)
            hasher_add_string(hasher, args->items[i + k]);
    }
}

const char *preamble_text(struct compilation *comp, const struct preamble *preamble, size_t end)
{
    CLEANUP(buffer_free) struct buffer text = { 0 };
    for (const struct step *step = preamble->steps; step < preamble->steps + end; step++) {
        if (is_left_out(step) || step->end == 0)
            continue;
        buffer_printf(&text, "#line 1 \"" STEP_FILE "%zu>\"\n", step->place);
        buffer_add(&text, step->text.data, step->text.size);
    }
    return arena_strdup(&comp->arena, buffer_string(&text));
}

/* Given "PLACE>:LINE", gives that line's number in the source, or 0. */
static size_t line_in_source(const struct preamble *preamble, const char *text)
{
    char *rest = NULL;
    size_t place = strtoul(text, &rest, 10);
    const char *line = string_after(rest, ">:");
    for (const struct step *step = preamble->steps; step < preamble->steps + preamble->count;
         step++)
        if (line && step->place == place && step->includes)
            return step->line + strtoul(line, NULL, 10) - 1;
    return 0;
}

size_t preamble_first_place(const char *log)
{
    for (const char *includer = NULL; (includer = string_after(log, INCLUDED_FROM));) {
        const char *place = string_after(includer, STEP_FILE);
        if (place)
            return strtoul(place, NULL, 10);
        log = strchrnul(includer, '\n');
        log += *log == '\n';
    }
    return SIZE_MAX;
}

bool preamble_translate_log(struct compilation *comp, const struct preamble *preamble,
                            const char *log, struct buffer *out)
{
    static const char *const foreign[] = { STEP_FILE, PREAMBLE_FILE, "<command line>",
                                           "<built-in>" };
    size_t start = out->size, stack = out->size;
    for (const char *end = log; *log; log = end) {
        end = strchrnul(log, '\n');
        end += *end == '\n';
        const char *includer = string_after(log, INCLUDED_FROM);
        const char *step = includer ? string_after(includer, STEP_FILE) : NULL;
        size_t line = step ? line_in_source(preamble, step) : 0;
        if (line > 0) {
            /* The lines above this one only tell how the precompiled headers were loaded. */
            buffer_truncate(out, stack);
            buffer_printf(out, INCLUDED_FROM "%s:%zu:\n", clang_source_path(comp), line);
        } else {
            buffer_add(out, log, (size_t)(end - log));
        }
        stack = includer ? stack : out->size;
    }

    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (strstr(buffer_string(out) + start, foreign[i]))
            return false;
    return true;
}
