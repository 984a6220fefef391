/* An object for separate compilation is a front end's module as bitcode, with a label that says
 * what the IR does not: for which target it was made, and what its source asked of the builtins. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

#define OPTION_CREATE_LIBRARY "-create-library"
#define OPTION_ENABLE_LINK_OPTIONS "-enable-link-options"

struct object_label {
    const char *target;
    uint32_t wave_size;
    bool is_sealed; /* a library that a link's math options may not change */
    struct builtin_constant *constants;
    size_t constant_count;
    jitc_program program;
};

struct object {
    const char *name;
    LLVMModuleRef module; /* in the compilation's context, without the label */
    struct object_label label;
};

/* Whether the compilation's result is an object, as that of a link with -create-library always is.
 */
bool object_is_wanted(const struct compilation *comp);

/* Labels @module, and appends it as bitcode. */
void object_write(struct compilation *comp, LLVMModuleRef module, struct buffer *out);

/* Reads the request's object at @index, and refuses one that was made for another target. */
int object_read(struct compilation *comp, size_t index, struct object *ret_object);
