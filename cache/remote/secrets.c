#include "cache/remote/secrets.h"

#include "proto/base/buffer.h"
#include "proto/base/ini.h"
#include "proto/base/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#define MAX_FILE_BYTES (64 * KIB)
#define MIN_SECRET_BYTES 16

static const struct {
    const char *name;
    size_t offset;
    bool takes_any_text; /* so that nothing in its line can be a comment */
} credentials[] = {
#define CREDENTIAL(member, any_text) { #member, offsetof(struct secrets, member), any_text }
    CREDENTIAL(username, false),
    CREDENTIAL(password, true),
    CREDENTIAL(token, false),
    CREDENTIAL(aws_access_key_id, false),
    CREDENTIAL(aws_secret_access_key, false),
    CREDENTIAL(aws_session_token, false),
};

static const char *choose_file(const char *credential, const char *configured, struct arena *arena)
{
    const char *directory = getenv("CREDENTIALS_DIRECTORY");
    const char *path = directory ? arena_printf(arena, "%s/%s", directory, credential) : NULL;
    return path && access(path, F_OK) == 0 ? path : configured;
}

/* Docker and Kubernetes mount a secret read-only, in memory or as a single file, and by default let
 * every user of the container read it. Who is in the container is then what keeps it private. */
static bool is_mounted_secret(const char *path, int fd, const struct stat *status)
{
    struct statfs mount;
    struct stat around;
    char real_path[PATH_MAX];
    if (fstatfs(fd, &mount) < 0 || !(mount.f_flags & ST_RDONLY))
        return false;
    return mount.f_type == TMPFS_MAGIC || mount.f_type == RAMFS_MAGIC ||
           (realpath(path, real_path) && stat(dirname(real_path), &around) == 0 &&
            around.st_dev != status->st_dev);
}

static const char *read_private(const char *path, struct arena *arena, struct span *ret_contents)
{
    struct stat status = { 0 };
    CLEANUP(buffer_free) struct buffer contents = { 0 };
    CLEANUP(closep) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int r = fd < 0 || fstat(fd, &status) < 0 ? negative_errno()
                                             : buffer_read_fd(&contents, fd, MAX_FILE_BYTES);
    if (r < 0)
        return arena_printf(arena, "cannot read %s: %s", path, strerror(-r));
    if (status.st_mode & (S_IROTH | S_IWOTH) && !is_mounted_secret(path, fd, &status))
        return arena_printf(arena, "%s is open to every user; chmod o-rw it", path);
    *ret_contents = span_of(arena_copy(arena, contents.data, contents.size), contents.size);
    return NULL;
}

static bool is_text(struct span bytes)
{
    for (const char *at = bytes.data; at < (const char *)bytes.data + bytes.size; at++)
        if (!isprint((unsigned char)*at) && !isspace((unsigned char)*at))
            return false;
    return true;
}

/* The same secret, saved by another editor, must be the same key. base64 wraps a long one into
 * lines, and each of those loses its carriage return and trailing blanks. Works in place. */
static struct span trim(struct span text)
{
    text = text_without_bom(text);
    bool has_lines = is_text(text);
    char *start = (char *)text.data, *end = start;
    for (const char *at = start; at < start + text.size; *end++ = *at++)
        while (has_lines && *at == '\n' && end > start && strchr(" \t\r", end[-1]))
            end--;
    while (end > start && end[-1] != '\0' && strchr(" \t\r\n", end[-1]))
        end--;
    return span_of(start, (size_t)(end - start));
}

static const char *load_shared(const char *path, struct arena *arena, struct secrets *secrets)
{
    if (string_is_empty(path))
        return "neither remote-secret-file nor the credential remote-secret is given";
    const char *problem = read_private(path, arena, &secrets->shared);
    if (problem || arena->failed)
        return problem;
    secrets->shared = trim(secrets->shared);
    if (secrets->shared.size < MIN_SECRET_BYTES)
        return arena_printf(arena, "the secret in %s is shorter than %d bytes", path,
                            MIN_SECRET_BYTES);
    return NULL;
}

static bool on_credential(void *secrets, const char *section, const char *name, char *value)
{
    if (*section && !string_equal(section, "default"))
        return true; /* another profile, in a file of AWS's */
    for (size_t i = 0; i < COUNT_OF(credentials); i++) {
        if (string_equal(name, credentials[i].name)) {
            *(const char **)((char *)secrets + credentials[i].offset) =
                credentials[i].takes_any_text ? value : ini_cut_comment(value);
            return true;
        }
    }
    return false;
}

static const char *load_credentials(const char *path, struct arena *arena, struct secrets *secrets)
{
    struct span text = { 0 };
    const char *problem = string_is_empty(path) ? NULL : read_private(path, arena, &text);
    if (!text.data)
        return problem;

    if (strlen(text.data) != text.size)
        return arena_printf(arena, "%s holds NUL bytes; save it as UTF-8", path);

    unsigned line = ini_read((char *)text.data, on_credential, secrets);
    return line == 0
               ? NULL
               : arena_printf(arena, "%s:%u: expected NAME = VALUE, with a known name", path, line);
}

const char *secrets_load(const struct remote_settings *settings, struct arena *arena,
                         struct secrets *ret_secrets)
{
    *ret_secrets = (struct secrets){ 0 };
    const char *shared = choose_file("remote-secret", settings->secret_file, arena);
    const char *others = choose_file("remote-credentials", settings->credentials_file, arena);
    const char *problem = load_shared(shared, arena, ret_secrets);
    if (!problem)
        problem = load_credentials(others, arena, ret_secrets);
    return arena->failed ? strerror(ENOMEM) : problem;
}
