/* The files that a front end sees: the source, the request's headers, the toolchain's headers, and
 * the client's file system. The daemon records every path that the client is asked for. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

/* Directories that exist only in the worker, and can be searched like any other. */
#define REQUEST_HEADERS "<headers>"
#define TOOLCHAIN_HEADERS "/<toolchain>"

struct source_file {
    const char *path;
    struct span contents; /* with a NUL after them */
    uint64_t identity;    /* equal for two paths to one file */
    struct digest digest; /* of the contents; zero for the toolchain's, which never change */
};

/* Makes @contents, which must last and have a NUL after them, the file at @path for every
 * compilation. The path is below TOOLCHAIN_HEADERS. */
void files_add_toolchain_header(const char *path, struct span contents);

/* Adds a file for one compilation alone, at a path that it has not looked up. */
void files_add(struct compilation *comp, const char *path, struct span contents);

/* Gives the file at @path, which lasts as long as the compilation. Returns 0, -ENOENT, -EISDIR, or
 * the negated errno value of a file that the client cannot read. */
int files_find(struct compilation *comp, const char *path, const struct source_file **ret_file);

/* The same, for a path that has been looked up before; any other is -EAGAIN. Any thread may call
 * while no other kind of lookup is made. */
int files_find_again(const struct compilation *comp, const char *path,
                     const struct source_file **ret_file);

/* Tells a client that has named the source after STAND_IN_DIRECTORY that the name has mattered. */
void files_note_use_of_path(struct compilation *comp);

/* Searches as #include does: the request's headers, the directory of the file @includer unless
 * that is NULL, and then the -I directories. Returns as files_find() does. */
int files_find_include(struct compilation *comp, const char *name, const char *includer,
                       const struct source_file **ret_file);

/* A run of lookups and their answers, for something that is kept from one compilation to the next.
 */
struct lookup_trace {
    struct arena arena;
    const char **paths;
    size_t count;
    struct digest answers;
    bool reaches_request; /* some answer was not the toolchain's */
};

/* Notes in @trace, which is zero, the lookups between these two calls. */
void files_trace_begin(struct compilation *comp, struct lookup_trace *trace);
void files_trace_end(struct compilation *comp);

/* Makes the lookups of @trace for this compilation, and returns whether the answers are the same.
 */
bool files_trace_holds(struct compilation *comp, const struct lookup_trace *trace);

/* Lists the files that have been found, those of the toolchain too. */
const struct source_file *const *files_found(struct compilation *comp, size_t *ret_count);

void files_free(struct files *files);
