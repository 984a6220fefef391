/* The read-only bundles that the configuration names. They serve every user of the daemon. */
#pragma once

#include "cache/store/store.h"

struct bundles;

/* Fails only with -ENOMEM. A bundle that cannot be used is logged, and is a finding. */
int bundles_open(const char *const *paths, size_t count, struct bundles **ret_bundles);
void bundles_close(struct bundles *bundles);

/* Adds to what store_find() has found for each query, up to LIMIT_VARIANTS in all, unless its key
 * was removed. The entries have the query's uid, no id and no stamps. Blocks; for one thread at a
 * time. */
void bundles_find(struct bundles *bundles, struct store_query *const *queries, size_t count);

/* One for each bundle, lasting as long as @bundles. Any thread may call. */
const struct finding *bundles_findings(const struct bundles *bundles, size_t *ret_count);
