/* A growing array of one type. All zeros is an empty array.
 *
 *     ARRAY(struct task) tasks = { 0 };
 *     ARRAY_ADD(&tasks, (struct task){ .name = name });
 *     for (size_t i = 0; i < tasks.count; i++)
 *         run(&tasks.items[i]);
 *     array_free(&tasks);
 *
 * Running out of memory sets @failed and makes later additions do nothing, so a caller builds the
 * whole and checks once. To pass an array around, name its type: typedef ARRAY(int) int_array. */
#pragma once

#include "proto/base/base.h"

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
        bool failed;                                                                               \
    }

/* Appends an item, and yields whether there was memory for it. @array is evaluated once. */
#define ARRAY_ADD(array, ...)                                                                      \
    ({                                                                                             \
        __typeof__(array) array_ = (array);                                                        \
        __typeof__(*array_->items) added_ = __VA_ARGS__;                                           \
        array_add(array_, &added_, sizeof(added_));                                                \
    })

/* Both take the address of any ARRAY(). array_free() suits CLEANUP(), and leaves it empty. */
bool array_add(void *array, const void *item, size_t item_size);
void array_free(void *array);
