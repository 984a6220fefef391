/* Reads a device's scalars from memory of any alignment. Devices and hosts are little-endian. */
#pragma once

#include "proto/base/base.h"

/* @size is 1 to 8. */
static inline uint64_t scalar_read_integer(const void *from, size_t size, bool is_signed)
{
    uint64_t value = 0;
    memcpy(&value, from, size);
    uint64_t sign = is_signed ? UINT64_C(1) << (8 * size - 1) : 0;
    return (value ^ sign) - sign;
}

/* @size is 2, 4 or 8. */
static inline double scalar_read_float(const void *from, size_t size)
{
    union {
        _Float16 half;
        float single;
        double whole;
    } value = { .whole = 0 };
    memcpy(&value, from, size);
    return size == 2 ? (double)value.half : size == 4 ? value.single : value.whole;
}
