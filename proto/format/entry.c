#include "proto/format/entry.h"

#include <fnmatch.h>
#include <locale.h>
#include <pthread.h>

/* clang-format off */
const char *const entry_kind_names[] = { "compiled", "blob", "part", "failure", NULL };
const char *const entry_origin_names[] = { "worker", "client", "remote", "import", NULL };
const char *const entry_detail_names[] = { "summary", "files", "result", "inputs", NULL };

/* Bundles and remotes keep this encoding: add a field only at the end. */
#define SCHEMA_TYPE struct entry
DEFINE_SCHEMA(entry_schema,
    FIELD(DIGEST, key),
    FIELD(DIGEST, toolchain),
    FIELD(ENUM, kind, .names = entry_kind_names),
    FIELD(ENUM, origin, .names = entry_origin_names),
    FIELD(STRING, name),
    FIELD(STRING, target),
    FIELD(STRING, options),
    FIELD(BOOL, rejected),
    FIELD(U64, compile_us),
    FIELD(STRUCT, files, .schema = &file_list_schema),
    FIELD_SPAN(record),
    FIELD_SPAN(request),
    FIELD(U64, id),
    FIELD(U32, uid),
    FIELD(U64, created),
    FIELD(U64, used),
    FIELD(U64, hits),
    FIELD(U64, bytes));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct entry_list
DEFINE_SCHEMA(entry_list_schema,
    FIELD_LIST(STRUCT, entries, count, .schema = &entry_schema),
    FIELD(U64, next));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct entry_filter
DEFINE_SCHEMA(entry_filter_schema,
    FIELD(U32, uid),
    FIELD(FLAGS, kinds, .names = entry_kind_names),
    FIELD(STRING, key_prefix),
    FIELD(STRING, target),
    FIELD(STRING, name),
    FIELD(U64, used_before),
    FIELD(U64, used_since),
    FIELD(U64, after));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct counter
DEFINE_SCHEMA(counter_schema,
    FIELD(U32, uid),
    FIELD(STRING, target),
    FIELD(STRING, name),
    FIELD(U64, value));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct counter_list
DEFINE_SCHEMA(counter_list_schema,
    FIELD_LIST(STRUCT, counters, count, .schema = &counter_schema));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct tally
DEFINE_SCHEMA(tally_schema,
    FIELD(U64, entries),
    FIELD(U64, bytes),
    FIELD(U64, damaged));
#undef SCHEMA_TYPE
/* clang-format on */

static locale_t utf8_locale;

static void load_utf8_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* In the daemon's own locale, "?" would match one byte of a character. */
static bool name_matches(const char *pattern, const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_utf8_locale);
    locale_t previous = uselocale(utf8_locale);
    bool matches = fnmatch(pattern, name, 0) == 0;
    uselocale(previous);
    return matches;
}

bool entry_filter_matches(const struct entry_filter *filter, const struct entry *entry)
{
    return (filter->uid == UID_ALL || filter->uid == entry->uid) && entry->id > filter->after &&
           (!filter->kinds || filter->kinds >> entry->kind % 32 & 1) &&
           entry->used >= filter->used_since &&
           (!filter->used_before || entry->used < filter->used_before) &&
           (string_is_empty(filter->target) || string_equal(entry->target, filter->target)) &&
           (string_is_empty(filter->key_prefix) ||
            string_after(digest_format(&entry->key).text, filter->key_prefix)) &&
           (string_is_empty(filter->name) || name_matches(filter->name, entry->name));
}

bool entry_filter_is_narrowed(const struct entry_filter *filter)
{
    return !string_is_empty(filter->key_prefix) || !string_is_empty(filter->target) ||
           !string_is_empty(filter->name) || filter->used_before || filter->used_since;
}
