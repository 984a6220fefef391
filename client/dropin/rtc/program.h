/* The drop-in's side of a program or a link: the calls that it has had. The real one is always
 * made. The calls that take time reach it only on a miss, or when it is asked something that a
 * stored result cannot answer. As in the compilers, a program belongs to one thread at a time. */
#pragma once

#include "client/dropin/core/cached.h"
#include "client/dropin/rtc/api.h"
#include "client/dropin/rtc/outputs.h"

struct rtc_call {
    struct rtc_program *program;
    const struct rtc_function *function;
    any_function *real;
    uintptr_t args[MAX_CALL_ARGS]; /* these point to copies; bytes are copied only for a build */
    size_t list_length;
    const char *path; /* of the file that it reads, or NULL */
    struct buffer file;
    struct cached_build build;
    bool is_native_miss; /* jitc's compiler has just served it */
    struct rtc_call *next;
};

struct rtc_program {
    uintptr_t handle;
    const struct rtc_api *api;
    struct redirected_library *library;
    const char *unusual; /* why it is passed through from now on */

    struct arena arena;
    struct rtc_call *first, *last;
    const char *name;     /* empty if it has none */
    struct hasher inputs; /* of all the calls, but for @name */
    unsigned option_kinds;
    bool has_built;

    /* The first of the calls that the cache has served and the real program has not had, or NULL.
     */
    struct rtc_call *deferred;

    /* Whether the last build was a hit, and @outputs are its. They go on answering after the real
     * program has caught up: its own may differ from the sizes that the application has been told.
     */
    bool is_served;
    struct outputs outputs;

    UT_hash_handle hh;
};

/* Returns a program that has had no call, or NULL. */
struct rtc_program *rtc_program_add(const struct rtc_api *api, struct redirected_library *library,
                                    uintptr_t handle);
struct rtc_program *rtc_program_find(const struct redirected_library *library, uintptr_t handle);
void rtc_program_remove(struct rtc_program *program);

size_t rtc_program_call_count(const struct rtc_program *program);

/* Calls the library's own function @name. Returns its status, or -ENOSYS if it has none. */
int rtc_call_real(const struct redirected_library *library, const char *name,
                  const uintptr_t args[MAX_CALL_ARGS]);
#define RTC_CALL(library, name, ...)                                                               \
    rtc_call_real(library, name, (const uintptr_t[MAX_CALL_ARGS]){ __VA_ARGS__ })
