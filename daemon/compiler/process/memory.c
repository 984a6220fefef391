#include "daemon/compiler/process/memory.h"

#include "daemon/compiler/bridge/bridge.h"
#include "proto/wire/messages.h"

#include <malloc.h>
#include <stdarg.h>
#include <sys/param.h>
#include <sys/resource.h>

/* Freed memory stays with the worker up to this much: the next compilation would only fault it in
 * again. */
#define KEPT_BYTES (64 * MIB)
#define MAPPED_FROM_BYTES (32 * MIB)

_Noreturn static void out_of_memory(void)
{
    _exit(WORKER_EXIT_MEMORY);
}

static void *checked(void *memory, bool wanted)
{
    if (!memory && wanted)
        out_of_memory();
    return memory;
}

/* The linker's --wrap sends the executable's allocations here, those of proto/ too. */
__typeof__(malloc) __real_malloc, __wrap_malloc;
__typeof__(calloc) __real_calloc, __wrap_calloc;
__typeof__(realloc) __real_realloc, __wrap_realloc;
__typeof__(vasprintf) __real_vasprintf, __wrap_vasprintf;

void *__wrap_malloc(size_t size)
{
    return checked(__real_malloc(size), size > 0);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return checked(__real_calloc(count, size), count > 0 && size > 0);
}

void *__wrap_realloc(void *memory, size_t size)
{
    return checked(__real_realloc(memory, size), size > 0);
}

int __wrap_vasprintf(char **ret_text, const char *format, va_list arguments)
{
    int size = __real_vasprintf(ret_text, format, arguments);
    if (size < 0)
        out_of_memory();
    return size;
}

/* A hard limit that the daemon inherited cannot be raised, so the lower of the two applies. */
static int cap(int resource, uint64_t bytes)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0)
        return negative_errno();
    limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, bytes);
    return setrlimit(resource, &limit) < 0 ? negative_errno() : 0;
}

static uint64_t cap_bytes;

uint64_t memory_cap(void)
{
    return cap_bytes;
}

int memory_limit(uint64_t bytes)
{
    cap_bytes = bytes;
    bridge_on_out_of_memory(out_of_memory);
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
    mallopt(M_MMAP_THRESHOLD, MAPPED_FROM_BYTES);

    /* The linker's two files are memory too. */
    int r = cap(RLIMIT_FSIZE, bytes);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* their shadows are huge */
    /* Unlike RLIMIT_AS, this leaves out the libraries' code and what is merely reserved. */
    r = r ?: cap(RLIMIT_DATA, bytes);
#endif
    return r;
}
