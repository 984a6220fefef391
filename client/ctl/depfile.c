#include "client/ctl/depfile.h"

#include "client/ctl/file.h"

const char *const *depfile_inputs(const struct request_options *options,
                                  const struct file_list *lookups)
{
    const char **inputs =
        CTL_NEW(const char *, options->file_count + options->request.header_count + lookups->count);
    size_t count = 0;
    for (size_t i = 0; i < options->file_count + options->request.header_count; i++) {
        const char *path = i < options->file_count ? options->files[i]
                                                   : options->header_files[i - options->file_count];
        if (!file_is_standard(path) && names_find(inputs, path) < 0)
            inputs[count++] = path;
    }

    /* The lookups are distinct, so only the named files can repeat among them. */
    const char **named = memcpy(CTL_NEW(const char *, count), inputs, count * sizeof(*inputs));
    for (const struct file_ref *file = lookups->files; file < lookups->files + lookups->count;
         file++)
        if (file->kind == FILE_REGULAR && names_find(named, file->path) < 0)
            inputs[count++] = file->path;
    return inputs;
}

static void add_path(struct buffer *rule, const char *path)
{
    if (strpbrk(path, "\n\r\t"))
        ctl_fail(EXIT_USAGE, "a depfile cannot name '%s', which has a tab or a line break", path);

    size_t backslashes = 0;
    for (; *path; path++) {
        /* Backslashes are doubled only where they would otherwise quote what follows. */
        if (*path == ' ')
            buffer_add(rule, path - backslashes, backslashes);
        buffer_printf(rule, "%s%c", strchr(" #:", *path) ? "\\" : *path == '$' ? "$" : "", *path);
        backslashes = *path == '\\' ? backslashes + 1 : 0;
    }
}

void depfile_write(const char *path, const char *target, const char *const *inputs)
{
    CLEANUP(buffer_free) struct buffer rule = { 0 };
    add_path(&rule, target);
    buffer_add_string(&rule, ":");
    for (; *inputs; inputs++) {
        buffer_add_string(&rule, " ");
        add_path(&rule, *inputs);
    }
    buffer_add_string(&rule, "\n");
    file_write(path, span_of(ctl_keep(&rule), rule.size));
}
