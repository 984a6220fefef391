/* The module that `jitcctl run` preloads into every process of a job. It notices when a compiler's
 * library is loaded, and redirects that library's calls. The adapters are loaded at the first call.
 *
 * LD_AUDIT is made for this purpose, but harms programs: with any audit module, glibc fixes the
 * size of static TLS before it has seen the program's libraries, so that one with jemalloc or
 * ThreadSanitizer cannot start, and valgrind reports false errors. */
#include "client/dropin/preload/redirect.h"
#include "client/lib/events.h"

#define NAME_OF(function) #function,

static const struct route routes[] = {
    { "nvrtc", "libnvrtc", "nvrtcCreateProgram", LIST("nvrtc*"), .adapter = "jitc_nvrtc_call" },
    { "opencl", "libOpenCL", "clCreateProgramWithSource",
      (const char *const[]){ OPENCL_CALLS(NAME_OF) NULL }, "jitc_opencl_call", .has_layer = true },
    { "hiprtc", "libhiprtc", "hiprtcCreateProgram", LIST("hiprtc*"),
      .adapter = "jitc_hiprtc_call" },
    { "hiprtc", "libamdhip64", "hiprtcCreateProgram", LIST("hiprtc*"),
      .adapter = "jitc_hiprtc_call" },
    { "nvjitlink", "libnvJitLink", "nvJitLinkCreate", LIST("nvJitLink*"),
      .adapter = "jitc_nvjitlink_call" },
    { "nvvm", "libnvvm", "nvvmCreateProgram", LIST("nvvm*"), .adapter = "jitc_nvvm_call" },
};

/* Returns the route of a compiler that has not been dealt with yet, or NULL. */
static const struct route *new_route_from(const struct image *image)
{
    const char *soname = image_soname(image);
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++)
        if (string_after(soname, route->soname) && route_leads_from(route, image))
            return redirect_knows(image) ? NULL : route;
    return NULL;
}

/* How many libraries a scan has come to, and how many of them an earlier scan has seen. */
struct scan {
    size_t count, known_count;
};

static int redirect_if_compiler(struct dl_phdr_info *info, UNUSED size_t size, void *context)
{
    struct scan *scan = context;
    if (scan->count++ < scan->known_count)
        return 0;

    struct image image = image_of_info(info);
    const struct route *route = new_route_from(&image);
    if (route)
        redirect_library(route, &image);
    return 0;
}

/* This callback stops at the first library. It is one only to hold the dynamic linker's lock. */
static int redirect_new_compilers(struct dl_phdr_info *info, UNUSED size_t size,
                                  UNUSED void *context)
{
    static unsigned long long loads, unloads;
    static struct scan scan;
    if (info->dlpi_adds == loads)
        return 1;

    /* New libraries are at the end of the list, but after an unload it is open where they start. */
    scan = (struct scan){ .known_count = info->dlpi_subs == unloads ? scan.count : 0 };
    if (scan.known_count == 0)
        redirect_forget_unloaded();
    loads = info->dlpi_adds;
    unloads = info->dlpi_subs;
    dl_iterate_phdr(redirect_if_compiler, &scan);
    return 1;
}

/* The start-up code that glibc links into every library calls this function if anyone defines it,
 * for gprof. That happens when all the libraries of a dlopen() have been relocated, and before this
 * library's constructors run. Wrapping dlopen() instead would change where it looks for files,
 * which depends on its caller. */
EXPORT void __gmon_start__(void);
void __gmon_start__(void)
{
    int saved_errno = errno;
    dl_iterate_phdr(redirect_new_compilers, NULL);
    errno = saved_errno;
}

static int report_if_compiler(struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *context)
{
    struct image image = image_of_info(info);
    const struct route *route = new_route_from(&image);
    if (route && !route->has_layer)
        event_add(EVENT_UNREACHED, "%s: its loading was not seen, as in a program built for gprof",
                  route->name);
    return 0;
}

static pid_t first_process;

/* A program that is built for gprof has a __gmon_start__() of its own, which displaces ours. */
__attribute__((constructor)) static void start(void)
{
    first_process = getpid();
    dl_iterate_phdr(redirect_new_compilers, NULL);
}

/* The child of a fork says nothing, because it may find the dynamic linker's lock taken. */
__attribute__((destructor)) static void report_unnoticed(void)
{
    if (events_are_wanted() && getpid() == first_process)
        dl_iterate_phdr(report_if_compiler, NULL);
}
