#include "daemon/lookup/shared_memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Without the seals a client could shrink the file, and the daemon's next access would be SIGBUS.
 */
void *shared_memory_new(const char *name, void *address, uint64_t size, int *ret_fd)
{
    *ret_fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*ret_fd < 0 || ftruncate(*ret_fd, (off_t)size) < 0 ||
        fcntl(*ret_fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
        return NULL;
    void *memory = mmap(address, size, PROT_READ | PROT_WRITE,
                        MAP_SHARED | (address ? MAP_FIXED : 0), *ret_fd, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_DONTFORK);
    return memory;
}

/* The file loses its permissions, so that it cannot be opened again for writing. A write seal would
 * keep the daemon from freeing the pages while any client has them mapped. */
int shared_memory_protect(int *fd)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", *fd);
    CLEANUP(closep) int writable = *fd;
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    return *fd < 0 || fchmod(writable, 0) < 0 ? negative_errno() : 0;
}
