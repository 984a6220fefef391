/* A compiler with NVRTC's names that does what the real one cannot be made to: its log depends on
 * ./libnvrtc-builtins.so and on how many entries ./listed has. */
#include "proto/base/base.h"

#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>

static char text[64];

int nvrtcCreateProgram(void **ret_program)
{
    *ret_program = text;
    return 0;
}

int nvrtcCompileProgram(void)
{
    const int *version = dlsym(dlopen("./libnvrtc-builtins.so", RTLD_NOW), "version");
    DIR *directory = opendir("listed");
    if (!version || !directory)
        abort();

    int count = 0;
    while (readdir(directory))
        count++;
    snprintf(text, sizeof(text), "builtins %d, %d entries", *version, count);
    return closedir(directory);
}

int nvrtcGetProgramLogSize(const char *program, size_t *ret_size)
{
    *ret_size = strlen(program) + 1;
    return 0;
}

int nvrtcGetProgramLog(const char *program, char *ret_log)
{
    memcpy(ret_log, program, strlen(program) + 1);
    return 0;
}
