#include "client/ctl/modules.h"

#include "client/ctl/ctl.h"

const char *module_find(const char *file)
{
    CLEANUP(freep) char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return NULL;
    *strrchr(self, '/') = '\0';
    CLEANUP(freep)
    char *path = realpath(ctl_format("%s/" JITC_LIBDIR_FROM_BINDIR "/jitc/%s", self, file), NULL)
                     ?: realpath(ctl_format("%s/../lib/jitc/%s", self, file), NULL)
                     ?: realpath(ctl_format(JITC_LIBDIR "/jitc/%s", file), NULL);
    return path ? ctl_format("%s", path) : NULL;
}

const char *module_path(const char *file)
{
    const char *path = module_find(file);
    if (!path)
        ctl_fail(EXIT_SERVICE, "%s is not in " JITC_LIBDIR "/jitc; install jitc's drop-ins", file);
    if (strchr(path, ':'))
        ctl_fail(EXIT_SERVICE, "the dynamic linker cannot take a path with a colon: %s", path);
    return path;
}
