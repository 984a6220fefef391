/* A run-time compiler's interface, as a table. NVRTC, hiprtc, nvJitLink and libnvvm have the same
 * shape: a program is made, is given inputs, is compiled, and is asked for outputs. Each call
 * returns a status, which is 0 for success. */
#pragma once

#include "client/dropin/core/calls.h"
#include "client/dropin/core/options.h"
#include "client/dropin/core/watch.h"

#define RTC_SUCCESS 0

enum rtc_role {
    RTC_CREATES,
    RTC_DESTROYS,
    RTC_ADDS,     /* gives an input, and takes no time */
    RTC_PREPARES, /* does a part of the compiler's work, which is cached by itself */
    RTC_COMPILES,

    /* With "Size" added to its name, a function of these two roles gives the size instead. */
    RTC_GIVES_LOG,
    RTC_GIVES_CODE,
    RTC_GIVES_LOWERED_NAME,
    RTC_GIVES_NUMBER, /* a size_t */
    RTC_GIVES_STATUS,
};

/* @arguments has a letter for each argument, and is NULL for the roles that give something:
 *
 *     h  the program's handle          H  the handle's address
 *     s  source text                   n  the program's name, or NULL
 *     e  a name expression             t  an input's name, or NULL
 *     b  bytes, whose size follows     f  the path of a file to read
 *     i  an int                        0  an int that has to be zero for the call to be cached
 *     #  the length of the lists that follow:
 *        o  options    l  headers, or their names    I  ints    W  words
 *     r  where to put a pointer to the code; where to put its size follows
 *     -  an argument that another letter covers */
struct rtc_function {
    const char *name;
    enum rtc_role role;
    const char *arguments;
};

struct rtc_native;
struct rtc_program;

/* The members after the first three may be NULL. */
struct rtc_api {
    const struct compiler_traits *traits;
    const struct rtc_function *functions; /* ends with one that has no name */
    const struct option_rule *option_rules;

    const char *options_variable; /* a variable that holds more options */
    const char *legible_output;   /* the getter of an output in which a path would be found */
    const char *data_function;    /* takes "hib-t" in place of an RTC_PREPARES function's "hif" */

    const struct rtc_native *native; /* for --compiler=jitc */

    /* Whether an RTC_PREPARES function only takes note of the input in @args. */
    bool (*only_adds)(const uintptr_t *args);

    /* Runs before each lookup, and adds to @key and @kinds what the arguments do not show. Returns
     * why the build is passed through, or NULL. */
    const char *(*before_lookup)(const struct rtc_program *program, struct hasher *key,
                                 unsigned *kinds);

    /* Makes each real RTC_COMPILES call. @watch is NULL unless the result is to be stored. */
    int (*compile)(any_function *real, const uintptr_t *args, struct watch *watch);
};

/* The whole of an adapter_function, given its table. */
uintptr_t rtc_dispatch(const struct rtc_api *api, struct redirected_library *library,
                       const struct redirected_call *call, const uintptr_t args[MAX_CALL_ARGS]);
