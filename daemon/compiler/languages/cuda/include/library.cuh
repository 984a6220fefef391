/* The part of the C++ library that NVRTC and hiprtc have built in. */
#pragma once

#include "assert.cuh"

__device__ inline void *operator new(size_t size) { return malloc(size ? size : 1); }
__device__ inline void *operator new[](size_t size) { return malloc(size ? size : 1); }
__device__ inline void operator delete(void *memory) throw() { free(memory); }
__device__ inline void operator delete[](void *memory) throw() { free(memory); }
__device__ inline void operator delete(void *memory, size_t) throw() { free(memory); }
__device__ inline void operator delete[](void *memory, size_t) throw() { free(memory); }
__device__ inline void *operator new(size_t, void *place) throw() { return place; }
__device__ inline void *operator new[](size_t, void *place) throw() { return place; }
__device__ inline void operator delete(void *, void *) throw() {}
__device__ inline void operator delete[](void *, void *) throw() {}

#if __cplusplus >= 201103L && !defined(__JITC_NO_MOVE_FORWARD)
#define __NV_BUILTIN_MOVE_FORWARD 1
namespace std {
template <class T> __JITC_ANYWHERE constexpr __remove_reference_t(T) &&move(T &&value) noexcept
{
    return static_cast<__remove_reference_t(T) &&>(value);
}
template <class T> __JITC_ANYWHERE constexpr T &&forward(__remove_reference_t(T) &value) noexcept
{
    return static_cast<T &&>(value);
}
template <class T> __JITC_ANYWHERE constexpr T &&forward(__remove_reference_t(T) &&value) noexcept
{
    return static_cast<T &&>(value);
}
}
#endif

#if __cplusplus >= 201103L && !defined(__JITC_NO_INITIALIZER_LIST)
#define __NV_BUILTIN_INITIALIZER_LIST 1
namespace std {
template <class T> class initializer_list {
    const T *__first;
    size_t __count;

public:
    __JITC_ANYWHERE constexpr initializer_list() noexcept : __first(nullptr), __count(0) {}
    __JITC_ANYWHERE constexpr size_t size() const noexcept { return __count; }
    __JITC_ANYWHERE constexpr const T *begin() const noexcept { return __first; }
    __JITC_ANYWHERE constexpr const T *end() const noexcept { return __first + __count; }
};
}
#endif
