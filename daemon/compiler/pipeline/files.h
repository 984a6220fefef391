/* The files that a front end sees: the source, the request's headers, the toolchain's headers, and
 * the client's file system. The daemon records every path that the client is asked for. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

/* Directories that exist only in the worker, and can be searched like any other. */
#define REQUEST_HEADERS "<headers>"
#define TOOLCHAIN_HEADERS "/<toolchain>"

/* No file that is found here has this identity or a higher one. */
#define FILES_FREE_IDENTITY (UINT64_C(3) << 32)

struct source_file {
    const char *path;
    struct span contents; /* with a NUL after them */
    uint64_t identity;    /* equal for two paths to one file */
    struct digest digest; /* of the contents; zero for the toolchain's, which never change */
};

/* Makes @contents, which must last and have a NUL after them, the file at @path for every
 * compilation. The path is below TOOLCHAIN_HEADERS. */
void files_add_toolchain_header(const char *path, struct span contents);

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

/* A lookup and its answer, for something that is kept from one compilation to the next. */
struct lookup {
    const char *path;
    int32_t status;         /* of files_find() */
    struct digest digest;   /* as in struct source_file */
    const char *first_path; /* another path by which the file was found earlier, or empty */
};

/* Gives the answer that @path has had, which is -EAGAIN if it has not been looked up. */
struct lookup files_answer(const struct compilation *comp, const char *path);

/* Makes @lookups in order, up to the first that has another answer now, and returns whether none
 * has. So it looks up only what the work that they came from would. */
bool files_hold(struct compilation *comp, const struct lookup *lookups, size_t count);

/* Lists the files that have been found, those of the toolchain too. */
const struct source_file *const *files_found(struct compilation *comp, size_t *ret_count);

void files_free(struct files *files);
