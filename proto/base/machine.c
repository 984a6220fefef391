#include "proto/base/machine.h"

#include "proto/jitc-types.h"

#include <glob.h>
#include <gnu/libc-version.h>
#include <stdio.h>
#include <sys/utsname.h>

/* A fact is the first line that starts with @prefix, in each file that matches @pattern. */
static const struct fact {
    uint32_t part;
    const char *pattern;
    const char *prefix;
} facts[] = {
    { JITC_MACHINE_DISTRIBUTION, "/etc/os-release", "ID=" },
    { JITC_MACHINE_DISTRIBUTION, "/etc/os-release", "VERSION_ID=" },
#ifdef __x86_64__
    { JITC_MACHINE_CPU, "/proc/cpuinfo", "flags" },
#else
    { JITC_MACHINE_CPU, "/proc/cpuinfo", "Features" },
#endif
    { JITC_MACHINE_GPUS, "/sys/class/drm/renderD*/device/uevent", "PCI_ID=" },
    { JITC_MACHINE_GPUS, "/proc/driver/nvidia/gpus/*/information", "Model:" },
    { JITC_MACHINE_GPU_DRIVERS, "/sys/module/amdgpu/version", "" },
    { JITC_MACHINE_GPU_DRIVERS, "/sys/module/nvidia/version", "" },
};

void machine_add_line(struct buffer *lines, const char *line)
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
            machine_add_line(lines, line);
            break;
        }
    }
    fclose(file);
}

void machine_describe(uint32_t parts, struct buffer *lines)
{
    struct utsname system;
    uname(&system);
    buffer_printf(lines, "%s\n", system.machine);
    if (parts & JITC_MACHINE_LIBC)
        buffer_printf(lines, "glibc %s\n", gnu_get_libc_version());

    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        glob_t paths;
        if (!(parts & facts[i].part) || glob(facts[i].pattern, 0, NULL, &paths) != 0)
            continue;
        for (size_t j = 0; j < paths.gl_pathc; j++)
            add_first_line(lines, paths.gl_pathv[j], facts[i].prefix);
        globfree(&paths);
    }
}
