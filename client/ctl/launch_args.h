/* A kernel's arguments, from the text of `jitcctl launch --arg`. Failures exit. */
#pragma once

#include "client/include/jitc-launch.h"
#include "client/launch/values.h"

struct launch_arg {
    const jitc_arg *declared;
    struct value_type type;
    struct buffer bytes; /* the value, or a buffer's contents */
    size_t local_size;
    bool is_null;
};

/* Returns one for each of @kernel's arguments, in ctl_arena. Each of @texts is
 * [NAME=][TYPE:]CONTENTS; those without a name fill the free places in order. */
struct launch_arg *launch_args_parse(const jitc_kernel *kernel, const char *const *texts,
                                     size_t count);

/* The argument called @name, or NULL. */
struct launch_arg *launch_args_find(const jitc_kernel *kernel, struct launch_arg *args,
                                    struct span name);
