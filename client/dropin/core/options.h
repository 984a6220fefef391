/* Sorts a compiler's options by what they mean for the cache. An option that no rule names is
 * plain: it is in the key, and that is all. */
#pragma once

#include "proto/base/base.h"

enum option_kind {
    OPTION_PLAIN = 0,
    OPTION_USES_DIRECTORY = 1 << 0, /* the result can hold the working directory, or the source's */
    OPTION_HAS_EFFECTS = 1 << 1,    /* it writes files, or reports on this very compile */
    OPTION_FORWARDS = 1 << 2,       /* its value is a list of options for another tool */
};

/* A table of rules ends with one that has no name. */
struct option_rule {
    const char *name; /* for fnmatch() with FNM_EXTMATCH: the name without its dashes or a value */
    enum option_kind kind;
};

/* These return the kinds that are present, as a mask. @option is one argument of a call, whose
 * value may hold spaces. @line has any number of options between blanks, and may be NULL. */
unsigned option_kinds(const struct option_rule *rules, const char *option);
unsigned option_kinds_in_line(const struct option_rule *rules, const char *line);
