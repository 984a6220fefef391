/* What a shader is given to work on, in a form that jitc's devices and Vulkan can both run. */
#pragma once

#include "client/include/jitc.h"
#include "proto/abi/jitc-shader.h"
#include "proto/base/arena.h"

#define MAX_RESOURCES 64
#define MAX_CONSTANTS 32
#define MAX_PUSH_SIZE 128

/* One element of a binding. */
struct resource {
    const jitc_binding *binding;
    uint32_t element;
    jitc_descriptor descriptor; /* less its address */
    const struct format *format;
    uint8_t *data; /* descriptor.size bytes */
};

struct work {
    struct resource resources[MAX_RESOURCES];
    size_t resource_count;
    uint8_t push[MAX_PUSH_SIZE];
    int address_offset; /* where the push constants take the first resource's address, or -1 */
    jitc_constant constants[MAX_CONSTANTS];
    size_t constant_count;
    uint32_t groups[3];
};

struct format {
    const char *name;
    int vulkan;
    uint8_t channels, channel_size, channel_type, bgra;
};

/* Lasts until the program ends. */
extern struct arena work_arena;

/* These exit when they fail. */
const struct format *work_format(const char *name);
const jitc_result *work_compile(const char *path, const char *target, const char *options,
                                const struct work *work);

/* Sets the format and the size of an image, packed tightly. */
void resource_shape(struct resource *resource, const struct format *format, const uint32_t size[3],
                    uint32_t levels);
/* Returns the bytes in one level. */
size_t resource_level(const struct resource *resource, uint32_t level, uint32_t ret_size[3]);

static inline bool resource_is(const struct resource *resource, const char *word)
{
    return strstr(resource->binding->kind, word) != NULL;
}

static inline bool resource_type_has(const struct resource *resource, const char *word)
{
    return strstr(resource->binding->type, word) != NULL;
}

static inline bool resource_is_block(const struct resource *resource)
{
    return resource_is(resource, "buffer") && !resource_is(resource, "texel");
}
