/* Whether a source can learn the name of its own file. The compiler folds __FILE__[3] and
 * sizeof(__FILE__), so the result need not show it, and only the text can rule it out. */
#pragma once

#include "client/dropin/core/source.h"

/* Errs towards "yes": it follows every definition, whatever #if says. */
bool file_name_may_be_used(const struct source *source);
