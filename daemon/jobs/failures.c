#include "daemon/jobs/failures.h"

#include "daemon/loop.h"

#include <utlist.h>

#define MAX_FAILURES 8
#define MAX_BYTES (64 * MIB) /* but the newest is always kept */

struct failure {
    struct arena arena;
    struct entry entry;
    struct failure *prev, *next;
};

DEFINE_PER_USER(struct failure *, failures_of)

static void drop(struct user *user, struct failure *failure)
{
    DL_DELETE(*failures_of(user), failure);
    arena_free(&failure->arena);
    free(failure);
}

static void trim(struct user *user)
{
    size_t count = 0;
    uint64_t bytes = 0;
    struct failure *failure, *next;
    DL_FOREACH_SAFE (*failures_of(user), failure, next) {
        bytes += failure->entry.bytes;
        count++;
        if (count > MAX_FAILURES || (count > 1 && bytes > MAX_BYTES))
            drop(user, failure);
    }
}

void failures_add(struct user *user, const struct entry *entry, const char *text)
{
    static uint64_t last_id;

    struct entry described = *entry;
    described.kind = ENTRY_FAILURE;
    described.record = span_of_string(text);
    described.id = ++last_id;
    described.uid = user->uid;
    described.created = described.used = (uint64_t)time(NULL);
    described.bytes = entry->request.size;
    for (size_t i = 0; i < entry->files.count; i++)
        described.bytes += entry->files.files[i].contents.size;

    struct failure *failure = NEW(struct failure);
    DL_PREPEND(*failures_of(user), failure);
    if (schema_copy(&entry_schema, &described, &failure->arena, &failure->entry) < 0)
        drop(user, failure);
    trim(user);
}

/* A page has one failure, since that can be as large as a frame may be. */
struct entry_list failures_list(const struct entry_filter *filter, struct arena *arena)
{
    const struct entry *first = NULL;
    struct failure *failure;
    FOR_EACH_USER (user)
        DL_FOREACH (*failures_of(user), failure)
            if (entry_filter_matches(filter, &failure->entry) &&
                (!first || failure->entry.id < first->id))
                first = &failure->entry;

    struct entry *copy = first ? (void *)arena_copy(arena, first, sizeof(*first)) : NULL;
    return copy ? (struct entry_list){ copy, 1, copy->id } : (struct entry_list){ 0 };
}

void failures_purge(const struct entry_filter *filter)
{
    struct failure *failure, *next;
    FOR_EACH_USER (user)
        DL_FOREACH_SAFE (*failures_of(user), failure, next)
            if (entry_filter_matches(filter, &failure->entry))
                drop(user, failure);
}
