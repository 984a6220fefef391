/* What the layer knows of Vulkan's objects, by their handles. Any thread may call. */
#pragma once

#include "client/dropin/core/table.h"
#include "client/dropin/vulkan/api.h"
#include "proto/base/base.h"

struct handle_id {
    const void *handle;
    uintptr_t type; /* a VkObjectType, as wide as a pointer so that there is no padding */
};

/* The first member of a record, which is one block from malloc(). */
struct handle {
    UT_hash_handle hh;
    struct handle_id id;
};

/* All zeros is an empty table. */
struct handles {
    struct handle *all;
};

/* Returns whether there was memory. A driver may give equal objects the same handle, so there can
 * be several records for one, and each removal takes one. */
bool handles_add(struct handles *handles, VkObjectType type, const void *handle,
                 struct handle *record);

/* These return a record, or NULL. Remove it before the object is destroyed, because another thread
 * may then get the same handle. */
void *handles_find(struct handles *handles, VkObjectType type, const void *handle);
void *handles_remove(struct handles *handles, VkObjectType type, const void *handle);

/* Copies a record of @size bytes, and returns whether there is one. Where equal objects share a
 * handle, another thread may free the record that handles_find() would return. */
bool handles_copy(struct handles *handles, VkObjectType type, const void *handle, void *ret_record,
                  size_t size);

/* Frees the records that are left. */
void handles_free(struct handles *handles);
