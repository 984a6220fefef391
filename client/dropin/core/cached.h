/* One build's way through the cache, which is the same for every adapter:
 *
 *     cached_start_key(), then add the call's inputs to the key
 *     cached_load()  ->  a result:  use it, cached_report_hit()
 *                    ->  a lease:   cached_watch(), the compiler, cached_unwatch(), cached_store(),
 *                                   cached_report_built()
 *
 * A step that returns a string gives the reason why the cache is out of this build. The adapter
 * then calls the compiler, and gives the reason to cached_report_built(). NULL is success. */
#pragma once

#include "client/dropin/core/watch.h"
#include "proto/format/entry.h"

/* Start with the members of the first group set and the rest zero. */
struct cached_build {
    const struct compiler_traits *traits;
    struct compiler *compiler; /* NULL if it could not be identified */
    const char *name;          /* for `jitcctl list` */
    bool is_urgent;            /* it neither takes a lease nor waits for one */

    struct source source; /* the caller adds the text that it gives to the compiler */
    struct watch watch;
    struct arena arena;
    uint64_t started_us;
    uint64_t saved_us;

    jitc_result *result;
    jitc_lease *lease;
    struct digest entry_key; /* the daemon's key of the result or the lease */
    uint64_t leased_us;      /* by the clock that stamps files */
    struct conditions conditions;
    struct span payload;
    const char *unused; /* why a result that was fetched did not serve */
};

void cached_free(struct cached_build *build);

/* Starts a key with the compiler's identity, and with what options of the @kinds of options.h need.
 */
const char *cached_start_key(struct cached_build *build, unsigned kinds, struct hasher *ret_key);

/* Makes @build's result ready for use. Returns NULL, or why nobody can use that result. */
typedef const char *result_loader(struct cached_build *build, void *context);

/* Sets @build's result or its lease, waiting while someone else builds the same. A result that
 * @load refuses is removed from the cache, so that this build gets the lease and replaces it. */
const char *cached_load(struct cached_build *build, const struct digest *key, result_loader *load,
                        void *context);

/* Decodes the result into @ret_value, which lives as long as @build; a failure zeroes it. */
const char *cached_decode(struct cached_build *build, const struct schema *schema, void *ret_value);

/* cached_load(), where to decode a result is all that it takes. */
const char *cached_load_value(struct cached_build *build, const struct digest *key,
                              const struct schema *schema, void *ret_value);

/* Gives up a result that does not fit. A lookup with another key must follow. */
void cached_discard(struct cached_build *build, const char *reason);

void cached_watch(struct cached_build *build);
const char *cached_unwatch(struct cached_build *build);

/* Lets others go ahead; the result can still be stored later. */
void cached_release(struct cached_build *build);

/* Whether this process has ever seemed to wait for another's build. */
bool cached_has_waited(void);

/* Stores @value and ends the lease. */
const char *cached_store(struct cached_build *build, const struct schema *schema,
                         const void *value);

/* Stores @value in place of the result, which must depend on no file. */
const char *cached_replace(struct cached_build *build, const struct schema *schema,
                           const void *value);

/* What another process needs to store the result of a build, once the lease is over. */
struct cached_ticket {
    struct entry entry; /* without its record; the files have stamps and no digests yet */
    struct conditions conditions;
};

extern const struct schema cached_ticket_schema;

/* Call this right after cached_unwatch(). Returns false if the times of the files do not show that
 * they are what the compiler read; only cached_store() can then tell. */
bool cached_make_ticket(struct cached_build *build, struct cached_ticket *ret_ticket);

/* Put the work for the result between these two, in the build's directory. @payload is the encoding
 * of what cached_store() would have been given. */
const char *cached_check_ticket(struct cached_ticket *ticket);
const char *cached_store_ticket(struct cached_ticket *ticket, struct span payload);

void cached_report_hit(struct cached_build *build);

/* Turns a reported hit into a miss, because the compiler has to do the build after all. */
void cached_retract_hit(const struct cached_build *build, const char *reason);

/* Reports a build that the compiler did. It is a miss if there is no @reason, or if a result was
 * fetched for it, and is otherwise passed through. */
void cached_report_built(const struct cached_build *build, const char *reason);
