/* What the tokens of a C source tell without a parser: which static functions nothing needs. It is
 * a guess, which the parser checks later. */
#pragma once

#include "daemon/compiler/languages/clang/clang.h"

/* A static function that nothing calls, with all the overloads of its name. */
struct spare_function {
    const char *name;
    size_t tokens;
    size_t prefix; /* the first of the survey's prefixes that has the whole of it */
};

struct survey {
    struct spare_function *spare;
    size_t spare_count;
    size_t tokens; /* of the whole source */

    /* Digests of the tokens up to each place where the source goes into or out of a file, if a
     * static function has come since the last, and up to its end. */
    struct digest *prefixes;
    size_t prefix_count;
};

/* Preprocesses the source. Returns false if that gives a diagnostic, or if one could be lost
 * by passing over a body. */
bool unused_functions_find(struct compilation *comp, const struct clang_args *args,
                           struct survey *ret_survey);
