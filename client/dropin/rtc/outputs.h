/* All that a compiled program can be asked for, as it is stored. */
#pragma once

#include "client/dropin/core/calls.h"
#include "proto/format/schema.h"

#define NVRTC_SUCCESS 0

struct rtc_program;

struct output {
    const char *name; /* the name of its getter, or a name expression */
    struct span data; /* a lowered name has its NUL */
};

struct outputs {
    struct output *items;
    size_t count;
    struct output *lowered_names;
    size_t lowered_name_count;

    /* See directory.h. */
    const char *directory;
    bool fits_other_directories;
    const char **absent; /* the paths in the directory that were looked for and not found */
    size_t absent_count;
};

extern const struct schema outputs_schema;

/* Calls NVRTC's own function @name. Returns its status, or -ENOSYS if this version lacks it. */
int nvrtc_call_real(const struct redirected_library *library, const char *name,
                    const uintptr_t args[MAX_CALL_ARGS]);
#define NVRTC_CALL(library, name, ...)                                                             \
    nvrtc_call_real(library, name, (const uintptr_t[MAX_CALL_ARGS]){ __VA_ARGS__ })

/* Fills in the first four members from the real program. Returns 0 or a negative code. */
int outputs_collect(const struct rtc_program *program, struct arena *arena,
                    struct outputs *outputs);

/* What the getter @name gives; nothing if there is no such getter. */
struct span outputs_get(const struct outputs *outputs, const char *name);

/* Does what NVRTC's function @name would do with @args and success, or returns false. */
bool outputs_answer(const struct outputs *outputs, const char *name, const uintptr_t *args);
