/* With tests/dropins/mock_hip.c, a HIP runtime that runs nothing. It holds each launch against the
 * code object's own metadata, as ROCm's does, and prints the arguments that the kernel would get.
 * Whatever the real one would refuse or crash on is an error. */
#include "proto/base/base.h"

#include <elf.h>
#include <msgpack.h>
#include <utlist.h>

enum { INVALID_VALUE = 1, NO_DEVICE = 100, INVALID_IMAGE = 200, NOT_FOUND = 500 };

static struct allocation {
    size_t size;
    struct allocation *next;
    char bytes[];
} *allocations;

/* The thread starts on another device, as a program's may. */
static __thread int current_device = 1;

static struct allocation *find(const char *address, size_t size)
{
    for (struct allocation *at = allocations; at && current_device == 0; at = at->next)
        if (address >= at->bytes && address + size <= at->bytes + at->size)
            return at;
    return NULL;
}

int hipInit(unsigned flags)
{
    return flags ? INVALID_VALUE : getenv("MOCK_GPU") ? 0 : NO_DEVICE;
}

int hipDeviceGet(int *ret_device, int ordinal)
{
    *ret_device = ordinal;
    return 0;
}

int hipDeviceGetName(char *name, int size, UNUSED int device)
{
    snprintf(name, (size_t)size, "a mock");
    return 0;
}

int hipSetDevice(int device)
{
    current_device = device;
    return 0;
}

const char *hipGetErrorString(UNUSED int status)
{
    return "refused by the mock";
}

int hipDeviceSynchronize(void)
{
    return 0;
}

int hipMalloc(void **ret_address, size_t size)
{
    struct allocation *allocation = malloc(sizeof(*allocation) + size);
    allocation->size = size;
    LL_PREPEND(allocations, allocation);
    *ret_address = memset(allocation->bytes, 0xee, size);
    return 0;
}

int hipFree(void *address)
{
    struct allocation *allocation = find(address, 0);
    if (!allocation)
        abort();
    LL_DELETE(allocations, allocation);
    free(allocation);
    return 0;
}

int hipMemsetD8(void *to, unsigned char value, size_t size)
{
    return find(to, size) && memset(to, value, size) ? 0 : INVALID_VALUE;
}

int hipMemcpyHtoD(void *to, const void *from, size_t size)
{
    return find(to, size) && memcpy(to, from, size) ? 0 : INVALID_VALUE;
}

int hipMemcpyDtoH(void *to, const void *from, size_t size)
{
    return find(from, size) && memcpy(to, from, size) ? 0 : INVALID_VALUE;
}

static bool is(msgpack_object object, const char *text)
{
    return object.type == MSGPACK_OBJECT_STR &&
           span_equal(span_of(object.via.str.ptr, object.via.str.size), span_of_string(text));
}

static msgpack_object member(msgpack_object map, const char *key)
{
    const msgpack_object_kv *pair = map.via.map.ptr, *end = pair + map.via.map.size;
    while (pair < end && !is(pair->key, key))
        pair++;
    return pair < end ? pair->val : (msgpack_object){ 0 };
}

static bool is_for_device(msgpack_object metadata)
{
    msgpack_object_str target = member(metadata, "amdhsa.target").via.str;
    const char *device = getenv("MOCK_GPU");
    return device && memmem(target.ptr, target.size, device, strcspn(device, ":"));
}

int hipModuleUnload(msgpack_unpacked *module)
{
    msgpack_unpacked_destroy(module);
    free(module);
    return 0;
}

int hipModuleLoadData(msgpack_unpacked **ret_module, const char *image)
{
    const Elf64_Ehdr *header = (const void *)image;
    if (memcmp(image, ELFMAG, SELFMAG) != 0 || header->e_machine != EM_AMDGPU)
        return INVALID_IMAGE;
    const Elf64_Phdr *segment = (const void *)(image + header->e_phoff);
    while (segment->p_type != PT_NOTE)
        segment++;
    const Elf64_Nhdr *note = (const void *)(image + segment->p_offset);

    msgpack_unpacked *module = calloc(1, sizeof(*module));
    if (msgpack_unpack_next(module, (const char *)(note + 1) + ALIGN_UP(note->n_namesz, 4),
                            note->n_descsz, NULL) != MSGPACK_UNPACK_SUCCESS ||
        !is_for_device(module->data))
        return hipModuleUnload(module) ?: INVALID_IMAGE;
    *ret_module = module;
    return 0;
}

int hipModuleGetFunction(msgpack_object **ret_kernel, msgpack_unpacked *module, const char *name)
{
    msgpack_object_array kernels = member(module->data, "amdhsa.kernels").via.array;
    for (*ret_kernel = kernels.ptr; *ret_kernel < kernels.ptr + kernels.size; ++*ret_kernel)
        if (is(member(**ret_kernel, ".name"), name))
            return 0;
    return NOT_FOUND;
}

/* Prints a value's bytes, or the size of a buffer. Returns whether HIP can pass the argument. */
static bool show_argument(msgpack_object arg, const char *block, size_t block_size,
                          unsigned *local_count)
{
    msgpack_object kind = member(arg, ".value_kind");
    size_t offset = member(arg, ".offset").via.u64, size = member(arg, ".size").via.u64;
    if (strncmp(kind.via.str.ptr, "hidden_", strlen("hidden_")) == 0)
        return !is(kind, "hidden_printf_buffer");
    if (offset + size > block_size)
        return false;

    if (is(kind, "dynamic_shared_pointer"))
        return fputs(" local", stderr) >= 0 && ++*local_count == 1;
    if (is(kind, "global_buffer")) {
        const char *address;
        memcpy((void *)&address, block + offset, sizeof(address));
        const struct allocation *buffer = find(address, 0);
        fprintf(stderr, " buffer[%zu]", buffer ? buffer->size : 0);
        return buffer || !address;
    }
    for (size_t i = 0; i < size; i++)
        fprintf(stderr, "%s%02x", i ? "" : " ", (unsigned char)block[offset + i]);
    return is(kind, "by_value");
}

int hipModuleLaunchKernel(const msgpack_object *kernel, unsigned groups_x, unsigned groups_y,
                          unsigned groups_z, unsigned x, unsigned y, unsigned z, unsigned local,
                          UNUSED void *stream, void **parameters, const uintptr_t *extra)
{
    msgpack_object_array args = member(*kernel, ".args").via.array;
    if (current_device != 0 || parameters ||
        (uint64_t)x * y * z > member(*kernel, ".max_flat_workgroup_size").via.u64 ||
        (extra ? extra[0] != 1 || extra[2] != 2 || extra[4] != 3 : args.size > 0))
        return INVALID_VALUE;

    fprintf(stderr, "%ux%ux%u groups of %ux%ux%u, %u local bytes:", groups_x, groups_y, groups_z, x,
            y, z, local);
    bool is_valid = true;
    unsigned local_count = 0;
    for (size_t i = 0; extra && i < args.size; i++)
        is_valid &= show_argument(args.ptr[i], (const char *)extra[1], *(const size_t *)extra[3],
                                  &local_count);
    fputc('\n', stderr);
    return is_valid ? 0 : INVALID_VALUE;
}
