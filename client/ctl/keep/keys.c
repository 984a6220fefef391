#include "client/ctl/keep/keys.h"

#include "client/ctl/keep/tree.h"

#include <glob.h>
#include <gnu/libc-version.h>
#include <stdio.h>
#include <sys/utsname.h>

#define FORMAT "tree 1"

#define NVIDIA_GPUS "/proc/driver/nvidia/gpus/*/information"

/* A fact is the first line that starts with @prefix, in each file that matches @pattern. */
static const struct fact {
    const char *pattern;
    const char *prefix;
} facts[] = {
    { "/etc/os-release", "ID=" },
    { "/etc/os-release", "VERSION_ID=" },
#ifdef __x86_64__
    { "/proc/cpuinfo", "flags" },
#else
    { "/proc/cpuinfo", "Features" },
#endif
    { "/sys/class/drm/renderD*/device/uevent", "PCI_ID=" },
    { "/sys/module/amdgpu/version", "" },
    { "/sys/module/nvidia/version", "" },
    { NVIDIA_GPUS, "Model:" },
};

/* A line that repeats the last is left out, so that the number of equal GPUs does not count. */
static void add_line(struct buffer *lines, const char *line)
{
    size_t length = strlen(line);
    if (lines->size < length || !string_equal(buffer_string(lines) + lines->size - length, line))
        buffer_add_string(lines, line);
}

static void add_first_line(struct buffer *lines, const char *path, const char *prefix)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    CLEANUP(freep) char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        if (string_after(line, prefix)) {
            add_line(lines, line);
            break;
        }
    }
    fclose(file);
}

/* Returns whether any file matches. */
static bool add_fact(struct buffer *lines, const struct fact *fact)
{
    glob_t paths;
    if (glob(fact->pattern, 0, NULL, &paths) != 0)
        return false;
    for (size_t i = 0; i < paths.gl_pathc; i++)
        add_first_line(lines, paths.gl_pathv[i], fact->prefix);
    globfree(&paths);
    return true;
}

/* Under gVisor and WSL, the kernel's files say nothing of NVIDIA's GPUs. */
static void add_nvidia_report(struct buffer *lines)
{
    /* NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): the command is a constant. */
    FILE *report = popen("exec 2>/dev/null </dev/null; "
                         "exec nvidia-smi --query-gpu=name,driver_version --format=csv,noheader",
                         "re");
    if (!report)
        return;
    for (char line[256]; fgets(line, sizeof(line), report);)
        add_line(lines, line);
    pclose(report);
}

static struct digest describe_machine(void)
{
    struct utsname system;
    uname(&system);
    CLEANUP(buffer_free) struct buffer lines = { 0 };
    buffer_printf(&lines, "%s\nglibc %s\n", system.machine, gnu_get_libc_version());

    bool lists_nvidia = false;
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        lists_nvidia |= add_fact(&lines, &facts[i]) && string_equal(facts[i].pattern, NVIDIA_GPUS);
    if (!lists_nvidia)
        add_nvidia_report(&lines);
    return digest_of(lines.data, lines.size);
}

static void start_key(struct hasher *hasher, const char *kind)
{
    static struct digest machine;
    if (digest_is_zero(&machine))
        machine = describe_machine();
    hasher_init(hasher);
    hasher_add_string(hasher, FORMAT);
    hasher_add_string(hasher, kind);
    hasher_update(hasher, &machine, sizeof(machine));
}

/* Returns NULL if @path is not inside HOME. */
static const char *path_in_home(const char *path)
{
    const char *home = getenv("HOME") ?: "";
    size_t length = strlen(home);
    while (length > 0 && home[length - 1] == '/')
        length--;
    return length > 0 && strncmp(path, home, length) == 0 ? path_below(path + length, "") : NULL;
}

struct digest keys_latest(const char *path)
{
    const char *in_home = path_in_home(path);
    struct hasher hasher;
    start_key(&hasher, in_home ? "latest in home" : "latest");
    hasher_add_string(&hasher, in_home ?: path);
    return hasher_finish(&hasher);
}

struct digest keys_own(const char *path, char *const *command)
{
    struct hasher hasher;
    start_key(&hasher, "own");
    hasher_add_string(&hasher, path);
    for (; *command; command++)
        hasher_add_string(&hasher, *command);
    return hasher_finish(&hasher);
}

struct digest keys_pack(const struct digest *digest)
{
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_string(&hasher, "pack");
    hasher_update(&hasher, digest, sizeof(*digest));
    return hasher_finish(&hasher);
}
