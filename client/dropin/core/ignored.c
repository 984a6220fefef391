#include "client/dropin/core/ignored.h"

#include <fnmatch.h>

#define AND_BELOW "?(/*)"
#define NVRTC_PCH "__nvrtc_auto_pch_+([0-9_])"
#define POCL_LETTERS "[A-P][A-P][A-P][A-P][A-P][A-P][A-P][A-P]"
#define POCL_ENTRY "[A-P][A-P]/" POCL_LETTERS POCL_LETTERS POCL_LETTERS POCL_LETTERS "*"

/* Where drivers keep their caches. A user may keep other files in a directory that a variable
 * names, so there a pattern matches only the names that the driver gives. An unknown driver's cache
 * is missing from here, which costs hits and never gives a wrong one. */
static const struct driver_cache {
    const char *place;   /* a directory, a variable that names one, or NULL for the user's cache */
    const char *pattern; /* for fnmatch() with FNM_EXTMATCH, of a path in that directory */
} driver_caches[] = {
    { NULL, "pocl/@(kcache|uncached)" AND_BELOW },
    { "POCL_CACHE_DIR", POCL_ENTRY },
    { "HOME", ".nv" AND_BELOW },
    { "CUDA_CACHE_PATH", "@(index|*([0-9a-f/]))" },
    { "/tmp", NVRTC_PCH AND_BELOW },
    { "TMPDIR", NVRTC_PCH AND_BELOW },
    { NULL, "comgr" AND_BELOW },
    { "AMD_COMGR_CACHE_DIR", "llvmcache[-.]*" },
    { NULL, "neo_compiler_cache" AND_BELOW },
    { "NEO_CACHE_DIR", "@(*.cl_cache|config.file)" },
    { NULL, "mesa_shader_cache?(_sf|_db)" AND_BELOW },
    { "MESA_SHADER_CACHE_DIR", "mesa_shader_cache?(_sf|_db)" AND_BELOW },
};

/* What follows @directory in @path, or NULL if @path is not inside it. Either may be NULL. */
static const char *inside(const char *path, const char *directory)
{
    const char *rest = path && !string_is_empty(directory) ? string_after(path, directory) : NULL;
    if (!rest || (*rest && *rest != '/' && rest[-1] != '/'))
        return NULL;
    return rest + strspn(rest, "/");
}

/* PoCL uses /tmp if the user has no home. */
static const char *inside_user_cache(const char *path)
{
    return inside(path, getenv("XDG_CACHE_HOME"))
               ?: getenv("HOME") ? inside(inside(path, getenv("HOME")), ".cache")
                                 : inside(path, "/tmp");
}

static bool is_in_cache(const char *path, const struct driver_cache *cache)
{
    const char *place = cache->place;
    const char *rest =
        place ? inside(path, *place == '/' ? place : getenv(place)) : inside_user_cache(path);
    return rest && !strstr(rest, "/..") && fnmatch(cache->pattern, rest, FNM_EXTMATCH) == 0;
}

/* Some paths in the kernel's directories lead to the user's files. */
static bool is_about_machine(const char *path)
{
    return fnmatch("/@(proc|sys|dev)/*", path, FNM_EXTMATCH) == 0 &&
           fnmatch("/@(dev/@(shm/*|fd/*|stdin)|proc/*/@(cwd|root|fd)/*)", path, FNM_EXTMATCH) != 0;
}

bool path_is_ignored(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(driver_caches); i++)
        if (is_in_cache(path, &driver_caches[i]))
            return true;
    return is_about_machine(path);
}
