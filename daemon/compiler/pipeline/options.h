/* Build options: splitting the request's string into words, and admitting only listed ones. */
#pragma once

#include "proto/base/arena.h"

enum option_form {
    OPTION_FLAG,     /* -w */
    OPTION_JOINED,   /* -cl-std=CL2.0, where the name is "-cl-std=" */
    OPTION_ARGUMENT, /* -Idir or -I dir */
};

/* A table of these ends with a row that has no name. */
struct option_spec {
    const char *name;
    enum option_form form;
    bool for_clang;     /* goes to clang -cc1 as it is */
    const char *values; /* those allowed, as in "5|6"; NULL for any but the empty one */
};

struct build_option {
    const struct option_spec *spec;
    const char *value; /* empty for a flag */
};

/* In the order given. */
struct options {
    struct build_option *items;
    size_t count;
};

/* Parses @text against @tables, of which any may be NULL. The longest name that fits wins.
 * Returns 0, or -EINVAL with a text that names the option in *ret_problem. */
int options_parse(const char *text, const struct option_spec *const *tables, size_t table_count,
                  struct arena *arena, struct options *ret_options, const char **ret_problem);

/* The value that the option of this name was given last, or NULL. */
const char *options_value(const struct options *options, const char *name);

static inline bool options_has(const struct options *options, const char *name)
{
    return options_value(options, name) != NULL;
}
