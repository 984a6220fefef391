#include "cache/bundles.h"

#include "proto/base/log.h"
#include "proto/format/bundle.h"
#include "proto/limits.h"

struct source {
    const char *path;
    struct bundle *bundle; /* NULL if it cannot be used */
    bool has_complained;
};

struct bundles {
    struct arena arena;
    struct source *sources;
    struct finding *findings;
    size_t count;
};

static struct finding open_source(struct source *source, const char *path, struct arena *arena)
{
    source->path = arena_strdup(arena, path);
    int r = bundle_open(path, &source->bundle);
    if (r < 0)
        log_warning("cannot serve %s: %s", path, bundle_describe_error(r));
    const char *text =
        r < 0 ? arena_printf(arena, "%s: %s", path, bundle_describe_error(r))
              : arena_printf(arena, "%s (entries: %zu)", path, bundle_count(source->bundle));
    return (struct finding){ "bundle", text, r < 0 };
}

int bundles_open(const char *const *paths, size_t count, struct bundles **ret_bundles)
{
    struct bundles *bundles = calloc(1, sizeof(*bundles));
    if (!bundles)
        return -ENOMEM;
    struct arena *arena = &bundles->arena;
    bundles->sources = ARENA_NEW(arena, struct source, count + 1);
    bundles->findings = ARENA_NEW(arena, struct finding, count + 1);
    for (size_t i = 0; i < count && !arena->failed; bundles->count = ++i)
        bundles->findings[i] = open_source(&bundles->sources[i], paths[i], arena);
    if (arena->failed) {
        bundles_close(bundles);
        return -ENOMEM;
    }
    *ret_bundles = bundles;
    return 0;
}

void bundles_close(struct bundles *bundles)
{
    if (!bundles)
        return;
    for (size_t i = 0; i < bundles->count; i++)
        bundle_close(bundles->sources[i].bundle);
    arena_free(&bundles->arena);
    free(bundles);
}

static bool has_variant(const struct entry_list *list, const struct entry *entry)
{
    for (size_t i = 0; i < list->count; i++) {
        struct digest known = file_list_digest(&list->entries[i].files);
        struct digest added = file_list_digest(&entry->files);
        if (digest_equal(&known, &added))
            return true;
    }
    return false;
}

static void add_variant(struct store_query *query, struct entry entry)
{
    struct entry_list *found = &query->found;
    struct entry *entries = ARENA_NEW(query->arena, struct entry, found->count + 1);
    if (!entries)
        return;
    for (size_t i = 0; i < found->count; i++)
        entries[i] = found->entries[i];

    entry.uid = query->uid;
    entry.request = span_of(NULL, 0);
    file_list_forget_contents(&entry.files);
    entries[found->count++] = entry;
    found->entries = entries;
}

static void search(struct source *source, struct store_query *query)
{
    struct entry entry;
    for (size_t cursor = 0; query->found.count < LIMIT_VARIANTS;) {
        int r = bundle_find(source->bundle, &query->key, &cursor, query->arena, &entry);
        if (r == 0)
            return;
        if (r < 0 && !source->has_complained)
            log_warning("%s: %s", source->path, bundle_describe_error(r));
        if (r < 0)
            source->has_complained = true;
        else if (!identities_accept(&query->toolchains, &entry.toolchain))
            query->outdated = true;
        else if (!has_variant(&query->found, &entry))
            add_variant(query, entry);
    }
}

void bundles_find(struct bundles *bundles, struct store_query *const *queries, size_t count)
{
    for (size_t b = 0; b < bundles->count; b++)
        for (size_t q = 0; q < count && bundles->sources[b].bundle; q++)
            if (!queries[q]->removed)
                search(&bundles->sources[b], queries[q]);
}

const struct finding *bundles_findings(const struct bundles *bundles, size_t *ret_count)
{
    *ret_count = bundles->count;
    return bundles->findings;
}
