#include "client/dropin/exec/outcome.h"

#include "client/dropin/core/file_name.h"

#include <stdio.h>

/* clang-format off */
#define SCHEMA_TYPE struct output_file
DEFINE_SCHEMA(output_file_schema,
    FIELD(STRING, path),
    FIELD_SPAN(contents),
    FIELD(U32, order));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct outcome
DEFINE_SCHEMA(outcome_schema,
    FIELD_LIST(STRUCT, files, file_count, .schema = &output_file_schema),
    FIELD_SPAN(standard_output),
    FIELD_SPAN(standard_error),
    FIELD_LIST(STRING, roots, root_count),
    FIELD(BOOL, fits_other_roots));
#undef SCHEMA_TYPE
/* clang-format on */

/* Moves @text into @arena, which notes a failure. */
static struct span keep(struct buffer *text, struct arena *arena)
{
    arena->failed |= text->failed;
    return span_of(arena_copy(arena, buffer_string(text), text->size), text->size);
}

/* Whether roots_replace() would catch every root in @text. It must not touch a binary. */
static bool can_be_moved(const struct roots *roots, struct span text)
{
    if (!roots_occur_in(roots, text))
        return true;
    CLEANUP(buffer_free) struct buffer rest = { 0 };
    roots_replace(roots->paths, NULL, roots->count, text, &rest);
    return !memchr(text.data, '\0', text.size) && !rest.failed &&
           !roots_occur_in(roots, buffer_span(&rest));
}

void outcome_judge(struct outcome *outcome, const struct tool *tool, const struct roots *roots,
                   const struct source *source, const char *const *read, size_t read_count,
                   struct arena *arena)
{
    /* A root that the text spells out, as in an #include, would not move with the command. */
    bool fits = !source->main.failed && !source->headers.failed &&
                !roots_occur_in(roots, buffer_span(&source->main)) &&
                !roots_occur_in(roots, buffer_span(&source->headers)) &&
                !file_name_is_mentioned(source) && can_be_moved(roots, outcome->standard_output) &&
                can_be_moved(roots, outcome->standard_error);

    for (size_t i = 0; fits && i < outcome->file_count; i++) {
        struct output_file *file = &outcome->files[i];
        CLEANUP(buffer_free) struct buffer depfile = { 0 };
        if (!roots_occur_in(roots, file->contents))
            continue;
        fits = !roots_may_be_quoted(roots) && can_be_moved(roots, file->contents) &&
               depfile_unarrange(file->contents, tool->depfile_order, read, read_count, &depfile);
        if (fits)
            *file = (struct output_file){ file->path, keep(&depfile, arena), tool->depfile_order };
    }
    outcome->roots = roots->paths;
    outcome->root_count = roots->count;
    outcome->fits_other_roots = fits;
}

static bool has_roots(const struct outcome *outcome, const struct roots *roots)
{
    for (size_t i = 0; i < roots->count; i++)
        if (!string_equal(outcome->roots[i], roots->paths[i]))
            return false;
    return true;
}

static struct span moved(const struct outcome *outcome, const struct roots *roots, struct span text,
                         struct arena *arena)
{
    CLEANUP(buffer_free) struct buffer out = { 0 };
    roots_replace(outcome->roots, roots->paths, roots->count, text, &out);
    return keep(&out, arena);
}

bool outcome_adapt(struct outcome *outcome, const struct roots *roots, struct arena *arena)
{
    if (outcome->root_count != roots->count ||
        !(outcome->fits_other_roots || has_roots(outcome, roots)))
        return false;

    outcome->standard_output = moved(outcome, roots, outcome->standard_output, arena);
    outcome->standard_error = moved(outcome, roots, outcome->standard_error, arena);
    for (size_t i = 0; i < outcome->file_count; i++) {
        struct output_file *file = &outcome->files[i];
        file->path = roots_move_path(outcome->roots, roots, file->path, arena);
        if (file->order == DEPFILE_AS_GIVEN)
            continue;
        if (roots_may_be_quoted(roots))
            return false;

        CLEANUP(buffer_free) struct buffer depfile = { 0 };
        struct span unarranged = moved(outcome, roots, file->contents, arena);
        if (arena->failed)
            return false;
        depfile_arrange(unarranged, file->order, &depfile);
        file->contents = keep(&depfile, arena);
    }
    return !arena->failed;
}

static bool write_to(FILE *stream, struct span data)
{
    return (data.size == 0 || fwrite(data.data, data.size, 1, stream) == 1) && fflush(stream) == 0;
}

/* Like the compilers, this writes through a link or to a device, and keeps a file's mode. */
static bool write_file(const struct output_file *file)
{
    FILE *stream = fopen(file->path, "we");
    if (!stream)
        return false;
    bool is_written = write_to(stream, file->contents);
    return fclose(stream) == 0 && is_written;
}

bool outcome_deliver(const struct outcome *outcome)
{
    for (size_t i = 0; i < outcome->file_count; i++)
        if (!write_file(&outcome->files[i]))
            return false;
    if (!write_to(stdout, outcome->standard_output))
        return false;
    write_to(stderr, outcome->standard_error);
    return true;
}
