#include "client/dropin/vulkan/handles.h"

#include "client/dropin/core/lock.h"

/* This lock is never held during a call of the driver or the daemon. */
DEFINE_LOCK(handles)

bool handles_add(struct handles *handles, VkObjectType type, const void *handle,
                 struct handle *record)
{
    record->id = (struct handle_id){ handle, type };
    lock_handles();
    HASH_ADD(hh, handles->all, id, sizeof(record->id), record);
    bool is_added = HASH_WAS_ADDED(record);
    unlock_handles();
    return is_added;
}

static struct handle *find(struct handles *handles, VkObjectType type, const void *handle)
{
    struct handle_id id;
    memset(&id, 0, sizeof(id));
    id.handle = handle;
    id.type = type;
    struct handle *record;
    HASH_FIND(hh, handles->all, &id, sizeof(id), record);
    return record;
}

void *handles_find(struct handles *handles, VkObjectType type, const void *handle)
{
    lock_handles();
    struct handle *record = find(handles, type, handle);
    unlock_handles();
    return record;
}

bool handles_copy(struct handles *handles, VkObjectType type, const void *handle, void *ret_record,
                  size_t size)
{
    lock_handles();
    const struct handle *record = find(handles, type, handle);
    if (record)
        memcpy(ret_record, record, size);
    unlock_handles();
    return record;
}

void *handles_remove(struct handles *handles, VkObjectType type, const void *handle)
{
    lock_handles();
    struct handle *record = find(handles, type, handle);
    if (record)
        HASH_DEL(handles->all, record);
    unlock_handles();
    return record;
}

void handles_free(struct handles *handles)
{
    struct handle *record = handles->all;
    HASH_CLEAR(hh, handles->all);
    for (struct handle *next; record; record = next) {
        next = record->hh.next;
        free(record);
    }
}
