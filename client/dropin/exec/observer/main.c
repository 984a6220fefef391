/* The module that the launcher preloads into a compiler on a miss. It reports what the hooks see,
 * and keeps the compiler's output files in memory until it can hand them over. */
#include "client/dropin/core/calls.h"
#include "client/dropin/core/hooks.h"
#include "client/dropin/core/settings.h"
#include "client/dropin/exec/report.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define MAX_OUTPUTS 4096

/* With one of these, a program can do work that the hooks do not see. A wrapper needs one. */
#define ESCAPES                                                                                    \
    "@(exec[lv]*|fexecve|?(v|_)[Ff]ork|posix_spawn?(p)|system|popen|dl?(m)open|creat?(64))"

static int channel = -1;
static int outputs[MAX_OUTPUTS];
static size_t output_count;
static unsigned long long first_loads;

/* Without the launcher, nobody would get the outputs. */
static void send_or_exit(const void *data, size_t size)
{
    for (ssize_t sent; size > 0; data = (const char *)data + sent, size -= (size_t)sent)
        if ((sent = TEMP_FAILURE_RETRY(send(channel, data, size, MSG_NOSIGNAL))) < 0)
            _exit(EXIT_FAILURE);
}

static void tell(enum report_kind kind, enum access_kind access, struct span data)
{
    char answer;
    send_or_exit(&(struct report){ kind, access, data.size }, sizeof(struct report));
    send_or_exit(data.data, data.size);
    if (!report_receive(channel, &answer, 1))
        _exit(EXIT_FAILURE);
}

static _Noreturn void give_up(void)
{
    tell(REPORT_BLIND, 0, span_of(NULL, 0));
    _exit(EXIT_FAILURE);
}

/* The hooks see only the first thread. */
EXPORT int pthread_create(UNUSED pthread_t *thread, UNUSED const pthread_attr_t *attr,
                          UNUSED void *(*start_routine)(void *), UNUSED void *arg)
{
    give_up();
}

static void on_path(UNUSED struct observer *observer, enum access_kind kind, const char *path)
{
    tell(REPORT_PATH, kind, span_of_string(path));
}

static void on_variable(UNUSED struct observer *observer, const char *name)
{
    tell(REPORT_VARIABLE, 0, span_of_string(name));
}

static void on_clock(UNUSED struct observer *observer)
{
    tell(REPORT_CLOCK, 0, span_of(NULL, 0));
}

static int divert_output(UNUSED struct observer *observer, const char *path)
{
    int fd = memfd_create("output", MFD_CLOEXEC);
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0 || output_count >= MAX_OUTPUTS)
        give_up();
    outputs[output_count++] = fd;
    tell(REPORT_OUTPUT, 0, span_of_string(path));
    return copy;
}

static struct observer observer = { .on_path = on_path,
                                    .on_variable = on_variable,
                                    .on_clock = on_clock,
                                    .divert_output = divert_output };

static int find_escape(UNUSED const struct image *image, const char *name, UNUSED uint64_t *word,
                       UNUSED void *context)
{
    return !string_after(name, "_Z") && fnmatch(ESCAPES, name, FNM_EXTMATCH) == 0;
}

static int hook_library(struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *context)
{
    struct library library = { .path = info->dlpi_name, .image = image_of_info(info) };
    first_loads = info->dlpi_adds;
    if (image_segment_at(&library.image, &observer) ||
        image_segment_at(&library.image, (const void *)getauxval(AT_SYSINFO_EHDR)) ||
        library_is_libc(image_soname(&library.image)) || strstr(library.path, PRELOAD_FILE))
        return 0;
    return image_visit_imports(&library.image, find_escape, NULL) || hooks_install(&library) < 0;
}

__attribute__((constructor)) static void start(void)
{
    const char *number = getenv(OBSERVER_VARIABLE);
    if (!number)
        return;
    channel = (int)strtol(number, NULL, 10);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (dl_iterate_phdr(hook_library, NULL))
        give_up();
    hooks_observe(&observer);
}

static void hand_over(int fd)
{
    off_t size = lseek(fd, 0, SEEK_END);
    void *data = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    if (size < 0 || data == MAP_FAILED)
        give_up();
    tell(REPORT_CONTENTS, 0, span_of(data, (size_t)size));
}

static int has_loaded_more(struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *context)
{
    return info->dlpi_adds != first_loads;
}

/* This runs after the program's own destructors. */
__attribute__((destructor)) static void finish(void)
{
    if (channel < 0)
        return;
    if (dl_iterate_phdr(has_loaded_more, NULL) || fflush(NULL) != 0)
        give_up();
    for (size_t i = 0; i < output_count; i++)
        hand_over(outputs[i]);
    tell(REPORT_END, 0, span_of(NULL, 0));
}
