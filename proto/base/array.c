#include "proto/base/array.h"

#define FIRST_CAPACITY 8

/* Every ARRAY() has this layout. It is copied rather than cast to, which strict aliasing forbids.
 */
typedef ARRAY(char) any_array;

bool array_add(void *array, const void *item, size_t item_size)
{
    any_array any;
    memcpy(&any, array, sizeof(any));
    if (!any.failed && any.count == any.capacity) {
        size_t capacity = any.capacity > 0 ? 2 * any.capacity : FIRST_CAPACITY;
        char *items = reallocarray(any.items, capacity, item_size);
        if (items)
            any = (any_array){ items, any.count, capacity, false };
        else
            any.failed = true;
    }
    if (!any.failed)
        memcpy(any.items + any.count++ * item_size, item, item_size);
    memcpy(array, &any, sizeof(any));
    return !any.failed;
}

void array_free(void *array)
{
    any_array any;
    memcpy(&any, array, sizeof(any));
    free(any.items);
    memset(array, 0, sizeof(any));
}
