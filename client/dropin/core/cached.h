/* One build's way through the cache:
 *
 *     cached_find()  ->  a blob:   cached_decode(), use it, cached_report_hit()
 *                    ->  a lease:  cached_watch(), the compiler, cached_unwatch(), cached_store()
 *
 * A step that returns a string gives the reason why the cache is out of this build, for
 * cached_report_built(); NULL is success. */
#pragma once

#include "client/dropin/core/watch.h"

/* Start with the first two members set and the rest zero. */
struct cached_build {
    struct compiler *compiler;
    const char *name; /* for `jitcctl list` */

    struct source source; /* the caller adds the text that it gives to the compiler */
    struct watch watch;
    struct arena arena;
    uint64_t started_us;

    jitc_result *result;
    jitc_lease *lease;
    struct conditions conditions;
    struct span payload;
};

void cached_free(struct cached_build *build);

/* Sets @build's result or its lease, waiting while someone else builds the same. It may be called
 * again, with another key, if the result turns out not to fit. */
const char *cached_find(struct cached_build *build, const struct digest *key);

/* Decodes the result into @ret_value, which lives as long as @build. */
const char *cached_decode(struct cached_build *build, const struct schema *schema, void *ret_value);

void cached_watch(struct cached_build *build);
const char *cached_unwatch(struct cached_build *build);

/* Lets others go ahead; the result can still be stored later. */
void cached_release(struct cached_build *build);

/* Whether this process has ever seemed to wait for another's build. */
bool cached_has_waited(void);

/* Stores @value and ends the lease. */
const char *cached_store(struct cached_build *build, const struct schema *schema,
                         const void *value);

void cached_report_hit(const struct cached_build *build);

/* Reports a build that the compiler did: as a miss, or with a @reason as passed through. */
void cached_report_built(const struct cached_build *build, const char *reason);
