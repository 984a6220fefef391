#include "client/dropin/exec/program.h"

#include "client/dropin/core/identity.h"
#include "client/dropin/core/settings.h"
#include "client/dropin/exec/reasons.h"
#include "proto/base/array.h"
#include "proto/base/buffer.h"

#include <fcntl.h>
#include <limits.h>
#include <paths.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* Holds a mark for each program that a launcher above this process has become. */
#define EXCLUDED_VARIABLE "JITC_EXEC_EXCLUDED"

/* LD_PRELOAD cannot quote a space or a colon, so the observer is named by its descriptor. */
#define OBSERVER_PATH_FORMAT "/proc/self/fd/%d"

struct mark {
    char text[48];
};

static struct mark mark_of(const struct stat *status)
{
    struct mark mark;
    snprintf(mark.text, sizeof(mark.text), "[%jx:%jx]", (uintmax_t)status->st_dev,
             (uintmax_t)status->st_ino);
    return mark;
}

void program_exclude(const char *path)
{
    struct stat status;
    CLEANUP(buffer_free) struct buffer marks = { 0 };
    if (stat(path, &status) < 0)
        return;
    buffer_printf(&marks, "%s%s", getenv(EXCLUDED_VARIABLE) ?: "", mark_of(&status).text);
    setenv(EXCLUDED_VARIABLE, buffer_string(&marks), true);
}

static bool is_this_program(const struct stat *status)
{
    struct stat own;
    return stat("/proc/self/exe", &own) == 0 && own.st_dev == status->st_dev &&
           own.st_ino == status->st_ino;
}

static bool leads_back(const struct stat *status)
{
    return is_this_program(status) || strstr(getenv(EXCLUDED_VARIABLE) ?: "", mark_of(status).text);
}

const char *program_find(const char *name, struct arena *arena, bool *ret_is_usual)
{
    struct stat status;
    *ret_is_usual = true;
    if (strchr(name, '/') && !(stat(name, &status) == 0 && is_this_program(&status)))
        return name;

    *ret_is_usual = !strchr(name, '/');
    char *rest = arena_strdup(arena, getenv("PATH") ?: _PATH_DEFPATH);
    for (const char *directory; (directory = strsep(&rest, ":"));) {
        const char *path =
            arena_printf(arena, "%s/%s", *directory ? directory : ".", basename(name));
        if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode) || access(path, X_OK) < 0)
            continue;
        if (!leads_back(&status))
            return path;
        *ret_is_usual = false;
    }
    return NULL;
}

pid_t program_start(const struct program *program, const char *variable, const int streams[3])
{
    CLEANUP(buffer_free) struct buffer preload = { 0 };
    CLEANUP(array_free) ARRAY(const char *) environment = { 0 };
    buffer_printf(&preload, "LD_PRELOAD=%s:" OBSERVER_PATH_FORMAT, getenv("LD_PRELOAD") ?: "",
                  program->observer_fd);
    ARRAY_ADD(&environment, variable);
    ARRAY_ADD(&environment, preload.data);
    for (char **entry = environ; entry && *entry; entry++)
        if (!string_after(*entry, "LD_PRELOAD="))
            ARRAY_ADD(&environment, *entry);
    if (!ARRAY_ADD(&environment, NULL) || preload.failed)
        return -ENOMEM;

    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < 3 && !error; fd++)
        error = posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);

    pid_t process = -1;
    if (!error)
        error = posix_spawn(&process, program->path, &actions, NULL, program->command,
                            (char *const *)environment.items);
    posix_spawn_file_actions_destroy(&actions);
    return error ? -error : process;
}

int program_wait(pid_t process)
{
    int status;
    return TEMP_FAILURE_RETRY(waitpid(process, &status, 0)) == process ? status : -1;
}

/* Whether glibc's dynamic linker starts the program, and lets a library be preloaded into it. */
static bool takes_preload(const char *path)
{
    struct stat status;
    Elf64_Ehdr header;
    CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_mode & (S_ISUID | S_ISGID) ||
        pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;

    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        char linker[PATH_MAX] = "";
        if (pread(fd, &segment, sizeof(segment), (off_t)(header.e_phoff + i * sizeof(segment))) !=
            sizeof(segment))
            return false;
        if (segment.p_type == PT_INTERP)
            return pread(fd, linker, sizeof(linker) - 1, (off_t)segment.p_offset) > 0 &&
                   string_after(basename(linker), "ld-linux");
    }
    return false;
}

/* Gets what ldd would print: the dynamic linker finds the libraries, and runs none of their code.
 */
static bool list_libraries(const struct program *program, struct buffer *list)
{
    CLEANUP(closep) int fd = memfd_create("libraries", MFD_CLOEXEC);
    pid_t process =
        fd < 0 ? -1 : program_start(program, "LD_TRACE_LOADED_OBJECTS=1", (int[]){ fd, fd, fd });
    return process > 0 && program_wait(process) == 0 && lseek(fd, 0, SEEK_SET) == 0 &&
           buffer_read_fd(list, fd, MIB) == 0;
}

/* The path in "\tNAME => PATH (0xADDRESS)" or "\tPATH (0xADDRESS)". Returns NULL for a complaint.
 */
static const char *path_in_line(char *line)
{
    char *address = strrchr(line, ' ');
    if (*line != '\t' || !address || !string_after(address, " (0x"))
        return NULL;
    *address = '\0';
    const char *arrow = strstr(line, " => ");
    return arrow ? arrow + strlen(" => ") : line + 1;
}

const char *program_identify(const struct program *program, struct digest *ret_identity)
{
    CLEANUP(buffer_free) struct buffer list = { 0 };
    if (!takes_preload(program->path) || !list_libraries(program, &list))
        return REASON_UNWATCHABLE;

    char observer[32];
    snprintf(observer, sizeof(observer), OBSERVER_PATH_FORMAT, program->observer_fd);
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_string(&hasher, "jitc launcher " JITC_VERSION);
    if (!library_identify_file(program->path, &hasher))
        return REASON_UNIDENTIFIED;

    bool has_observer = false;
    for (char *rest = list.data; !string_is_empty(rest);) {
        const char *path = path_in_line(strsep(&rest, "\n"));
        if (!path)
            return REASON_UNWATCHABLE;
        if (string_equal(path, observer))
            has_observer = true;
        else if (!string_after(path, "linux-vdso") && !library_is_libc(basename(path)) &&
                 !strstr(path, PRELOAD_FILE) && !library_identify_file(path, &hasher))
            return REASON_UNIDENTIFIED;
    }
    *ret_identity = hasher_finish(&hasher);
    return has_observer ? NULL : REASON_UNWATCHABLE;
}
