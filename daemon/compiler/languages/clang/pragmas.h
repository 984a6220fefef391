/* Follows the pragmas of one run of clang, for the state that a precompiled header would lose. */
#pragma once

#include "proto/base/array.h"

struct pragmas {
    ARRAY(struct push) pushes; /* that have not been popped */
    bool has_unknown;
    bool pops_too_much; /* more than this run has pushed */
};

/* Takes the text after "#pragma". */
void pragmas_take(struct pragmas *pragmas, struct span line);

/* Whether a header that ends here keeps all that its pragmas did, but for what a later pop needs.
 */
bool pragmas_are_kept(const struct pragmas *pragmas);

void pragmas_free(struct pragmas *pragmas);
