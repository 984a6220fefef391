/* Whether a source can learn the name of its own file. The compiler folds __FILE__[3] and
 * sizeof(__FILE__), so the result need not show it, and only the text can rule it out. */
#pragma once

#include "client/dropin/core/source.h"

/* Whether the source or any header may ask for the name of a file. */
bool file_name_is_mentioned(const struct source *source);

/* Whether the name of the main file may be asked for. The answer errs towards "yes", because every
 * definition is followed, whatever #if says. */
bool file_name_may_be_used(const struct source *source);
