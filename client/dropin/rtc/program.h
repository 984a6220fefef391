/* The drop-in's side of an nvrtcProgram. The real one is always made, and is compiled only on a
 * miss, or when it is asked something that a stored result cannot answer. As in NVRTC, a program
 * belongs to one thread at a time. */
#pragma once

#include "client/dropin/core/cached.h"
#include "client/dropin/rtc/outputs.h"

/* Strings, each followed by a NUL. */
struct string_list {
    struct buffer bytes;
    size_t count;
};

#define STRING_LIST_FOREACH(list, item)                                                            \
    for (const char *item = buffer_string(&(list)->bytes);                                         \
         item < buffer_string(&(list)->bytes) + (list)->bytes.size; item += strlen(item) + 1)

void string_list_add(struct string_list *list, const char *text);

struct rtc_program {
    uintptr_t handle;
    struct redirected_library *library;
    struct buffer name;
    struct buffer source;
    struct string_list headers; /* a name, then the contents */
    struct string_list expressions;
    struct string_list options;
    const char *unusual; /* why it is passed through */

    bool is_served; /* @outputs come from @build, and the real program is not compiled */
    struct cached_build build;
    struct outputs outputs;

    UT_hash_handle hh;
};

/* Returns a program that has only its handle and library, or NULL. */
struct rtc_program *rtc_program_add(struct redirected_library *library, uintptr_t handle);
struct rtc_program *rtc_program_find(const struct redirected_library *library, uintptr_t handle);
void rtc_program_remove(struct rtc_program *program);

/* Whether memory ran out while its inputs were copied. */
bool rtc_program_is_incomplete(const struct rtc_program *program);

/* Has NVRTC compile it with its options, and returns NVRTC's status. */
int rtc_program_compile_really(struct rtc_program *program);
