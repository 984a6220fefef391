/* lld works on files, and the sandbox lets none be opened. So it reads an archive of the objects
 * from one memfd, through the open() below, and writes to another as its standard output. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#include "daemon/compiler/targets/linker.h"

#include "daemon/compiler/bridge/bridge.h"
#include "proto/limits.h"

#include <ar.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define ARCHIVE_PATH "<objects>"

struct library {
    const char *path;
    int fd;
    struct library *next;
};

static int archive_fd = -1;
static struct library *libraries;

/* Takes the place of the C library's for the whole process, and so for LLVM. */
__attribute__((visibility("default"))) int open(const char *path, int flags, ...)
{
    if (string_equal(path, ARCHIVE_PATH))
        return dup(archive_fd);
    for (const struct library *library = libraries; library; library = library->next)
        if (string_equal(path, library->path))
            return dup(library->fd);

    va_list arguments;
    va_start(arguments, flags);
    bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = creates ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return openat(AT_FDCWD, path, flags, mode);
}

/* The C library's make a call that takes a path too, which the sandbox cannot allow. */
__attribute__((visibility("default"))) int fstat(int fd, struct stat *status)
{
    return (int)syscall(SYS_fstat, fd, status);
}

__attribute__((visibility("default"))) int fstat64(int fd, struct stat64 *status)
{
    return (int)syscall(SYS_fstat, fd, status);
}

int linker_init(void)
{
    archive_fd = memfd_create("objects", 0);
    CLEANUP(closep) int output = memfd_create("binary", 0);
    return archive_fd < 0 || output < 0 || dup2(output, STDOUT_FILENO) < 0 ? negative_errno() : 0;
}

int linker_add_library(const char *path, struct span contents)
{
    CLEANUP(closep) int fd = memfd_create("library", 0);
    if (fd < 0 || pwrite(fd, contents.data, contents.size, 0) != (ssize_t)contents.size)
        return negative_errno();

    struct library *library = malloc(sizeof(*library));
    *library = (struct library){ path, MOVE_FD(fd), libraries };
    libraries = library;
    return 0;
}

static int empty_file(int fd)
{
    return ftruncate(fd, 0) < 0 || lseek(fd, 0, SEEK_SET) < 0 ? negative_errno() : 0;
}

static int write_archive(const struct span *objects, size_t count)
{
    CLEANUP(buffer_free) struct buffer archive = { 0 };
    buffer_add_string(&archive, ARMAG);
    for (size_t i = 0; i < count; i++) {
        buffer_printf(&archive, "%-16s%-12d%-6d%-6d%-8d%-10zu" ARFMAG, "unit.o/", 0, 0, 0, 644,
                      objects[i].size);
        buffer_add(&archive, objects[i].data, objects[i].size);
        buffer_add(&archive, "\n", objects[i].size % 2);
    }
    return pwrite(archive_fd, archive.data, archive.size, 0) == (ssize_t)archive.size ? 0 : -ENOMEM;
}

static bool run_lld(struct compilation *comp, const char *const *extra_args)
{
    static const char *const args[] = { "ld.lld", "-shared",         "--threads=1", "-o",
                                        "-",      "--whole-archive", ARCHIVE_PATH };
    const char **all = NULL;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(args); i++)
        all = compilation_extend_list(comp, all, count++, args[i]);
    for (; extra_args && *extra_args; extra_args++)
        all = compilation_extend_list(comp, all, count++, *extra_args);

    CLEANUP(LLVMDisposeMemoryBufferp) LLVMMemoryBufferRef log = NULL;
    bool linked = bridge_lld(all, count, &log);
    buffer_add(&comp->log, LLVMGetBufferStart(log), LLVMGetBufferSize(log));
    return linked;
}

static int read_output(struct compilation *comp, struct buffer *binary)
{
    if (lseek(STDOUT_FILENO, 0, SEEK_SET) < 0)
        return negative_errno();
    int r = buffer_read_fd(binary, STDOUT_FILENO, LIMIT_RECORD_BYTES);
    if (r == -EFBIG)
        return compilation_fail(comp, JITC_ERROR_LIMIT, "the binary is over the limit of %d MiB",
                                (int)(LIMIT_RECORD_BYTES / MIB));
    return r;
}

int linker_link(struct compilation *comp, const char *const *args, const struct span *objects,
                size_t count, struct buffer *binary)
{
    int r = empty_file(archive_fd);
    if (r == 0)
        r = empty_file(STDOUT_FILENO);
    if (r == 0)
        r = write_archive(objects, count);
    if (r < 0)
        return r;
    return run_lld(comp, args) ? read_output(comp, binary) : JITC_ERROR_REJECTED;
}
