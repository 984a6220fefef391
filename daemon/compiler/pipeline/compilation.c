#include "daemon/compiler/pipeline/compilation.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 2, 0))) static const char *
format_text(struct compilation *comp, const char *format, va_list arguments)
{
    char *text = NULL;
    return vasprintf(&text, format, arguments) < 0 ? format : arena_adopt(&comp->arena, text);
}

int compilation_reject(struct compilation *comp, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_printf(&comp->log, "error: %s\n", format_text(comp, format, arguments));
    va_end(arguments);
    return JITC_ERROR_REJECTED;
}

int compilation_fail(struct compilation *comp, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    comp->failure = format_text(comp, format, arguments);
    va_end(arguments);
    comp->failure_code = code;
    return code;
}

void compilation_note_shortcut(struct compilation *comp, const char *name)
{
    if (!strstr(buffer_string(&comp->shortcuts), name))
        buffer_printf(&comp->shortcuts, " %s", name);
}

void compilation_renew_context(struct compilation *comp)
{
    LLVMContextDisposep(&comp->llvm);
    comp->llvm = module_new_context(&comp->diagnostics);
}

const char *compilation_source_name(const struct compilation *comp)
{
    return string_is_empty(comp->request->name) ? "<source>" : comp->request->name;
}

struct span text_without_final_nuls(const char *text, size_t size)
{
    while (size > 0 && text[size - 1] == '\0')
        size--;
    return span_of(text, size);
}

struct span compilation_source_text(const struct compilation *comp)
{
    return text_without_final_nuls(comp->request->source, comp->request->source_size);
}

/* A list's capacity is the power of two at or above its length, so it need not be stored. */
void *compilation_extend_list(struct compilation *comp, const void *list, size_t count,
                              const void *item)
{
    const void **items = (const void **)list;
    if ((count & (count - 1)) == 0) {
        items = ARENA_NEW(&comp->arena, const void *, count > 0 ? 2 * count : 1);
        if (count > 0)
            memcpy(items, list, count * sizeof(*items));
    }
    items[count] = item;
    return items;
}
