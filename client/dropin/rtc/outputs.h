/* All that a program can be asked for, as it is stored. */
#pragma once

#include "client/dropin/core/calls.h"
#include "proto/format/schema.h"

struct output {
    const char *name; /* the name of its getter, or a name expression */
    struct span data; /* a lowered name has its NUL */
    int32_t status;
    bool is_log;
};

struct outputs {
    struct output *items;
    size_t count;
    struct output *lowered_names;
    size_t lowered_name_count;
    struct span returned; /* the code, if the call that compiles gives it */

    /* See directory.h. */
    const char *directory;
    bool fits_other_directories;
    const char **absent; /* the paths in the directory that were looked for and not found */
    size_t absent_count;
};

extern const struct schema outputs_schema;

struct rtc_program;
struct rtc_function;

/* Fills in the first four members from the real program at @handle, which has had the calls of
 * @program. Returns 0 or a negative code. */
int outputs_collect(const struct rtc_program *program, uintptr_t handle, struct arena *arena,
                    struct outputs *outputs);

/* The same from a real program that has not been compiled, with room for the lowered names. */
int outputs_collect_unbuilt(const struct rtc_program *program, struct arena *arena,
                            struct outputs *outputs);

/* Makes @data what the getter @name gives, which is one of the program's table. */
void outputs_set(struct outputs *outputs, const char *name, struct span data);

/* What the getter @name gives; nothing if there is no such getter. */
struct span outputs_get(const struct outputs *outputs, const char *name);

/* Does what @function, or with @wants_size its twin, would do with @args. Returns its status, or
 * -ENOENT if that is not stored. */
int outputs_answer(const struct outputs *outputs, const struct rtc_function *function,
                   bool wants_size, const uintptr_t *args);
