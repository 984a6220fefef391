/* A call of printf, taken apart for one of the lowerings. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"
#include "proto/abi/printf_format.h"

struct printf_part {
    struct printf_piece piece;
    LLVMValueRef value;  /* NULL for PRINTF_TEXT */
    const char *literal; /* a PRINTF_STRING's text, if the compiler can tell */
};

struct printf_call {
    struct compilation *comp;
    LLVMModuleRef module;
    const void *context; /* the lowering's own */
    const char *format;
    struct printf_part *parts;
    size_t part_count;
    LLVMValueRef function;  /* takes the call's place; the parts' values are its parameters */
    LLVMBuilderRef builder; /* at the start of that function */
};

/* Replaces each call with one of a new function, whose body @build writes. Having a function to
 * itself, a lowering can branch without touching the caller's blocks. */
int printf_replace_calls(struct compilation *comp, LLVMModuleRef module,
                         void (*build)(const struct printf_call *call), const void *context);

/* Converts one lane of a part that is not a string to the type that its c_format takes. */
LLVMValueRef printf_build_number(const struct printf_call *call, const struct printf_part *part,
                                 unsigned lane);
