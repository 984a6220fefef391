#include "client/ctl/keep/keys.h"

#include "client/ctl/keep/tree.h"
#include "proto/base/machine.h"

#include <stdio.h>

#define FORMAT "tree 1"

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
        machine_add_line(lines, line);
    pclose(report);
}

static struct digest describe_machine(void)
{
    CLEANUP(buffer_free) struct buffer lines = { 0 };
    machine_describe(UINT32_MAX, &lines);
    if (access("/proc/driver/nvidia/gpus", F_OK) < 0)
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
