#include "daemon/compiler/languages/glsl/shader_limits.h"

#include "daemon/compiler/pipeline/files.h"
#include "proto/base/text.h"

#include <ctype.h>

#define WHITE_SPACE " \t\n\v\f\r"

static const struct limit {
    const char *name;
    shaderc_limit id;
} limits[] = {
#include "limits.inc"
};

/* Our names are made from shaderc's, which do not show that glslc writes "NV", "_NV" or "EXT". */
static bool is_same_name(const char *given, const char *ours)
{
    for (; *ours; given++, ours++) {
        given += *given == '_';
        if (tolower((unsigned char)*given) != tolower((unsigned char)*ours))
            return false;
    }
    return !*given;
}

static const struct limit *limit_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (is_same_name(name, limits[i].name))
            return &limits[i];
    return NULL;
}

static int set_limits(struct compilation *comp, shaderc_compile_options_t options,
                      const char *origin, const char *settings)
{
    char *rest = arena_strdup(&comp->arena, settings);

    for (const char *name; (name = strtok_r(rest, WHITE_SPACE, &rest));) {
        const struct limit *limit = limit_named(name);
        if (!limit)
            return compilation_fail(comp, JITC_ERROR_OPTION, "%s: there is no limit '%.200s'",
                                    origin, name);

        const char *value = strtok_r(rest, WHITE_SPACE, &rest) ?: "";
        bool negative = *value == '-';
        uint64_t magnitude;
        if (text_parse_count(value + negative, INT32_MAX, &magnitude) < 0)
            return compilation_fail(comp, JITC_ERROR_OPTION, "%s: %s takes a number, not '%.200s'",
                                    origin, name, value);
        shaderc_compile_options_set_limit(options, limit->id,
                                          negative ? -(int)magnitude : (int)magnitude);
    }
    return 0;
}

int shader_limits_set(struct compilation *comp, shaderc_compile_options_t options,
                      const char *settings)
{
    return set_limits(comp, options, "-flimit", settings);
}

int shader_limits_read(struct compilation *comp, shaderc_compile_options_t options,
                       const char *path)
{
    const char *origin = arena_printf(&comp->arena, "-flimit-file %s", path);
    const struct source_file *file;
    int r = files_find(comp, path, &file);
    if (r < 0)
        return compilation_fail(comp, JITC_ERROR_OPTION, "%s: %s", origin, strerror(-r));

    struct span text = text_without_bom(file->contents);
    if (memchr(text.data, '\0', text.size))
        return compilation_fail(comp, JITC_ERROR_OPTION, "%s: the file is not UTF-8 text", origin);
    return set_limits(comp, options, origin, text.data);
}
