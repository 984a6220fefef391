#include "client/ctl/manifest.h"

#include "client/ctl/file.h"
#include "client/ctl/request.h"
#include "proto/base/text.h"

#include <fts.h>
#include <sys/stat.h>

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void add_directory(manifest *items, const char *path)
{
    char *roots[] = { (char *)path, NULL };
    FTS *walk = ctl_need(fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, compare_names));
    for (FTSENT *found; (found = fts_read(walk));) {
        if (found->fts_level > 0 && found->fts_name[0] == '.') {
            fts_set(walk, found, FTS_SKIP);
        } else if (found->fts_info == FTS_DNR || found->fts_info == FTS_ERR) {
            ctl_fail(EXIT_USAGE, "cannot read %s: %s", found->fts_path, strerror(found->fts_errno));
        } else if (found->fts_info == FTS_F && request_language_of(found->fts_name) >= 0) {
            /* The name is in the key, so it is spelled as someone in this directory would. */
            const char *name = string_after(found->fts_path, "./") ?: found->fts_path;
            CTL_ADD(items, { ".", ctl_format("%s", name), "" });
        }
    }
    fts_close(walk);
}

/* A comment starts at a '#' that is a word of its own outside quotes, or that starts a column. */
static void cut_comment(char *row)
{
    char quote = '\0';
    for (char *at = row; *at; at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (quote && (*at == quote || *at == '\t'))
            quote = '\0';
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        if (!quote &&
            (string_after(at, "\t#") || (string_after(at, " #") && strchr(" \t", at[2])))) {
            *at = '\0';
            return;
        }
    }
}

static bool is_readable(const char *directory, const char *name)
{
    return *name && access(file_join(directory, name), R_OK) == 0;
}

static void add_rows(manifest *items, const char *path)
{
    size_t line_count;
    char **lines = file_read_lines(path, &line_count);
    const char *directory = file_directory_of(path);
    for (size_t i = 0; i < line_count; i++) {
        cut_comment(lines[i]);
        char *rest = text_trim(lines[i]);
        if (!*rest)
            continue;

        /* A row with a label and no options has two columns too, so a file in the second decides.
         */
        const char *name = text_trim(strsep(&rest, "\t"));
        if (rest && (strchr(rest, '\t') || is_readable(directory, text_trim(rest))))
            name = text_trim(strsep(&rest, "\t"));
        if (!is_readable(directory, name))
            ctl_fail(EXIT_USAGE, "%s:%zu: cannot read '%s'; a row is FILE, a tab, and its options",
                     path, i + 1, name);
        CTL_ADD(items, { directory, name, rest ? text_trim(rest) : "" });
    }
}

void manifest_add(manifest *items, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        add_directory(items, path);
    else if (request_language_of(path) >= 0)
        CTL_ADD(items, { ".", path, "" });
    else
        add_rows(items, path);
}
