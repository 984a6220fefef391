#include "daemon/compiler/languages/cuda/preload.h"

#include "daemon/compiler/languages/cuda/headers.h"
#include "proto/base/text.h"

static const char *const heavy_headers[] = {
    "cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cuda_fp6.h", "cuda_fp4.h", "mma.h", NULL,
};

/* A backslash might continue a comment onto the next line, so skipping ends at one. */
static const char *skip_comments(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n");
        const char *end = string_after(text, "/*") ? strstr(text + 2, "*/") : NULL;
        if (end && !memchr(text, '\\', (size_t)(end - text)))
            text = end + 2;
        else if (string_after(text, "//"))
            text += strcspn(text, "\\\n");
        else
            return text;
    }
}

/* Returns what follows `#include <NAME>`, or NULL if @text starts with something else. */
static const char *read_include(struct compilation *comp, const char *text, const char **ret_name)
{
    text = string_after(text, "#include");
    text = text ? string_after(text + strspn(text, " \t"), "<") : NULL;
    size_t size = text ? strcspn(text, ">\n") : 0;
    if (size == 0 || text[size] != '>')
        return NULL;
    *ret_name = arena_copy(&comp->arena, text, size);
    return text + size + 1;
}

static bool has_stand_in(struct compilation *comp, const char *name)
{
    const struct source_file *file = NULL;
    return files_find(comp, arena_printf(&comp->arena, SLIM_HEADERS "/%s", name), &file) == 0;
}

const char *preload_find(struct compilation *comp)
{
    const struct source_file *source = NULL;
    if (options_has(&comp->options, "-include") ||
        files_find(comp, compilation_source_name(comp), &source) < 0)
        return NULL;

    const char *text = source->contents.data, *name = NULL, *found = NULL;
    text = string_without_bom(text);
    while ((text = read_include(comp, skip_comments(text), &name))) {
        if (names_find(heavy_headers, name) >= 0)
            found = name;
        else if (!has_stand_in(comp, name))
            break;
    }
    return found;
}
