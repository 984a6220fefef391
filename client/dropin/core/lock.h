/* A mutex that the child of a fork never finds taken by a thread that it does not have. */
#pragma once

#include <pthread.h>

/* Defines lock_NAME() and unlock_NAME(). None of these locks may be taken inside another. */
#define DEFINE_LOCK(name)                                                                          \
    static pthread_mutex_t name##_mutex = PTHREAD_MUTEX_INITIALIZER;                               \
    static void lock_##name(void)                                                                  \
    {                                                                                              \
        pthread_mutex_lock(&name##_mutex);                                                         \
    }                                                                                              \
    static void unlock_##name(void)                                                                \
    {                                                                                              \
        pthread_mutex_unlock(&name##_mutex);                                                       \
    }                                                                                              \
    __attribute__((constructor)) static void guard_##name(void)                                    \
    {                                                                                              \
        pthread_atfork(lock_##name, unlock_##name, unlock_##name);                                 \
    }
