#include "daemon/compiler/pipeline/compilation.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 2, 0))) static const char *
format_text(struct job *job, const char *format, va_list arguments)
{
    char *text = NULL;
    return vasprintf(&text, format, arguments) < 0 ? format : arena_adopt(&job->arena, text);
}

int job_reject(struct job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_printf(&job->log, "error: %s\n", format_text(job, format, arguments));
    va_end(arguments);
    return JITC_ERROR_REJECTED;
}

int job_fail(struct job *job, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    job->failure = format_text(job, format, arguments);
    va_end(arguments);
    job->failure_code = code;
    return code;
}

void job_renew_context(struct job *job)
{
    LLVMContextDisposep(&job->llvm);
    job->llvm = module_new_context(&job->diagnostics);
}

const char *job_source_name(const struct job *job)
{
    return string_is_empty(job->request->name) ? "<source>" : job->request->name;
}

struct span text_without_final_nuls(const char *text, size_t size)
{
    while (size > 0 && text[size - 1] == '\0')
        size--;
    return span_of(text, size);
}

struct span job_source_text(const struct job *job)
{
    return text_without_final_nuls(job->request->source, job->request->source_size);
}

/* A list's capacity is the power of two at or above its length, so it need not be stored. */
void *job_extend_list(struct job *job, const void *list, size_t count, const void *item)
{
    const void **items = (const void **)list;
    if ((count & (count - 1)) == 0) {
        items = ARENA_NEW(&job->arena, const void *, count > 0 ? 2 * count : 1);
        if (count > 0)
            memcpy(items, list, count * sizeof(*items));
    }
    items[count] = item;
    return items;
}
