#include "client/ctl/entries.h"

#include "proto/base/text.h"
#include "proto/limits.h"

#include <ctype.h>
#include <fcntl.h>
#include <pwd.h>

/* A shorter key is more likely a slip than a wish to select a sixteenth of the cache. */
#define SHORTEST_KEY 4

enum { OPTION_USER = OPTION_FIRST, OPTION_KEY, OPTION_NAME, OPTION_OLDER, OPTION_NEWER };

struct entry_filter entries_visible(void)
{
    return (struct entry_filter){ .uid = geteuid() == 0 ? UID_ALL : geteuid() };
}

static uint32_t parse_user(const char *text)
{
    uint64_t uid;
    if (text_parse_count(text, UID_ALL - 1, &uid) < 0) {
        const struct passwd *user = getpwnam(text);
        if (!user)
            ctl_fail(EXIT_USAGE, "there is no user '%s'", text);
        uid = user->pw_uid;
    }
    if (geteuid() != 0 && uid != geteuid())
        ctl_fail(EXIT_USAGE, "only root can name another user");
    return (uint32_t)uid;
}

static error_t parse_user_option(int key, char *value, struct argp_state *state)
{
    if (key != OPTION_USER)
        return ARGP_ERR_UNKNOWN;
    ((struct entry_filter *)state->input)->uid = parse_user(value);
    return 0;
}

static bool is_key(const char *text)
{
    size_t length = strlen(text);
    return length >= SHORTEST_KEY && length <= 2 * DIGEST_BYTES &&
           strspn(text, "0123456789abcdefABCDEF") == length;
}

void entries_filter_key(struct entry_filter *filter, const char *text)
{
    if (!is_key(text))
        ctl_fail(EXIT_USAGE, "'%s' is not a key: give %d or more of its hex digits", text,
                 SHORTEST_KEY);
    char *key = ctl_need(arena_strdup(&ctl_arena, text));
    for (char *digit = key; *digit; digit++)
        *digit = (char)tolower((unsigned char)*digit);
    filter->key_prefix = key;
}

/* Returns the time that is @text ago. It is never 0, which a filter takes for no limit. */
static uint64_t time_before(const char *option, const char *text)
{
    uint64_t age_us = ctl_parse_duration(option, text);
    /* Whoever writes 30 may well mean days, and as seconds that would purge nearly everything. */
    if (age_us > 0 && !strpbrk(text, "smhdwSMHDW"))
        ctl_fail(EXIT_USAGE, "%s %s needs a unit: s, m (minutes), h, d or w", option, text);

    uint64_t age = age_us / US_PER_S;
    uint64_t now = (uint64_t)time(NULL);
    return age < now ? now - age : 1;
}

/* To a filter an empty text means everything, which an unset shell variable must not select. */
static const char *not_empty(const char *option, const char *text)
{
    if (!*text)
        ctl_fail(EXIT_USAGE, "%s cannot be empty", option);
    return text;
}

static error_t parse_filter_option(int key, char *value, struct argp_state *state)
{
    struct entry_filter *filter = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = filter;
        return 0;
    case OPTION_KEY:
        entries_filter_key(filter, value);
        return 0;
    case 't':
        filter->target = not_empty("--target", value);
        return 0;
    case OPTION_NAME:
        filter->name = not_empty("--name", value);
        return 0;
    case OPTION_OLDER:
        filter->used_before = time_before("--older-than", value) + 1;
        return 0;
    case OPTION_NEWER:
        filter->used_since = time_before("--newer-than", value);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option user_options[] = {
    { "user", OPTION_USER, "USER", 0, "For root: only this user's, by name or number", 0 },
    { 0 },
};

static const struct argp_option filter_options[] = {
    { "key", OPTION_KEY, "KEY", 0, "Only entries whose key starts with KEY", 0 },
    { "target", 't', "TARGET", 0, "Only entries for TARGET", 0 },
    { "name", OPTION_NAME, "GLOB", 0, "Only programs whose name matches GLOB", 0 },
    { "older-than", OPTION_OLDER, "TIME", 0, "Only entries not used for TIME, such as 30d", 0 },
    { "newer-than", OPTION_NEWER, "TIME", 0, "Only entries used within TIME", 0 },
    { 0 },
};

const struct argp entries_user_argp = { .options = user_options, .parser = parse_user_option };

const struct argp entries_filter_argp = {
    .options = filter_options,
    .parser = parse_filter_option,
    .children = CTL_CHILDREN({ .argp = &entries_user_argp }),
};

struct entry *entries_next(struct entry_cursor *cursor)
{
    while (cursor->index == cursor->page.count) {
        arena_free(&cursor->arena);
        if (cursor->started && cursor->page.next == 0)
            return NULL;

        union message reply;
        ctl_check(client_call(ctl_client(), MESSAGE_LIST, &cursor->list, &cursor->arena, &reply));
        cursor->page = reply.entries;
        cursor->list.filter.after = cursor->page.next;
        cursor->index = 0;
        cursor->started = true;
    }
    return &cursor->page.entries[cursor->index++];
}

static int compare_recency(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->used != b->used)
        return a->used > b->used ? -1 : 1;
    return a->id > b->id ? -1 : a->id < b->id;
}

struct entry_list entries_by_recency(struct entry_filter filter)
{
    ARRAY(struct entry) all = { 0 };
    do {
        struct entry_list page =
            ctl_call(MESSAGE_LIST, &(struct list_message){ filter, DETAIL_SUMMARY }).entries;
        for (size_t i = 0; i < page.count; i++)
            CTL_ADD(&all, page.entries[i]);
        filter.after = page.next;
    } while (filter.after != 0);

    struct entry_list list = { .entries = CTL_ITEMS(&all), .count = all.count };
    qsort(list.entries, list.count, sizeof(struct entry), compare_recency);
    return list;
}

struct entry *entries_fetch(const struct entry *summary, enum entry_detail detail)
{
    struct digest_text key = digest_format(&summary->key);
    struct entry_filter filter = {
        .uid = summary->uid,
        .kinds = 1U << summary->kind,
        .key_prefix = key.text,
        .after = summary->id > 0 ? summary->id - 1 : 0,
    };
    struct entry_list page =
        ctl_call(MESSAGE_LIST, &(struct list_message){ filter, detail }).entries;
    for (size_t i = 0; i < page.count; i++)
        if (page.entries[i].id == summary->id)
            return &page.entries[i];
    return NULL;
}

struct entry *entries_find(struct entry_filter filter, const char *what, uint64_t id)
{
    if (is_key(what))
        entries_filter_key(&filter, what);
    else
        filter.name = not_empty("the key or name", what);

    struct entry_list list = entries_by_recency(filter);
    if (list.count == 0 && filter.name) {
        filter.name = ctl_format("*/%s", what);
        list = entries_by_recency(filter);
    }

    const struct entry *chosen = NULL;
    for (size_t i = 0; i < list.count; i++) {
        if (is_key(what) && !digest_equal(&list.entries[i].key, &list.entries[0].key))
            ctl_fail(EXIT_USAGE, "several keys start with %s; give more digits", what);
        if (!chosen && (id == 0 || list.entries[i].id == id))
            chosen = &list.entries[i];
    }

    if (list.count > 1 && id == 0)
        ctl_warn("%zu entries match; this is the one used last, and --id chooses another",
                 list.count);
    return chosen ? entries_fetch(chosen, DETAIL_INPUTS) : NULL;
}

struct entry *entries_choose(struct entry_filter filter, const char *what, uint64_t id)
{
    struct entry *entry = entries_find(filter, what, id);
    if (!entry)
        ctl_fail(EXIT_USAGE, "no entry matches '%s'; 'jitcctl list' shows those there are", what);
    return entry;
}

bool entry_request(const struct entry *entry, jitc_request *ret_request)
{
    if (schema_decode(&request_schema, entry->request, &ctl_arena, ret_request) < 0)
        return false;
    ret_request->struct_size = sizeof(*ret_request);
    return true;
}

struct toolchain entries_toolchain(void)
{
    union message reply;
    int r = client_call(ctl_client(), MESSAGE_GET_TOOLCHAIN, NULL, &ctl_arena, &reply);
    if (r == JITC_ERROR_TOOLCHAIN)
        return (struct toolchain){ 0 };
    ctl_check(r);
    return reply.toolchain;
}

bool entry_is_current(const struct entry *entry, const struct toolchain *toolchain)
{
    for (size_t i = 0; i < toolchain->backend_count; i++)
        if (digest_equal(&entry->toolchain, &toolchain->backends[i].identity))
            return true;
    return toolchain->backend_count == 0 || digest_is_zero(&entry->toolchain);
}

const char *entry_file_change(const struct file_ref *file)
{
    struct file_ref now;
    file_probe(AT_FDCWD, file->path, LIMIT_INCLUDE_BYTES, NULL, &now);
    if (now.kind == FILE_UNREADABLE)
        return "cannot be read";
    if (now.kind == file->kind && digest_equal(&now.digest, &file->digest))
        return NULL;
    if (now.kind == FILE_MISSING)
        return "is not found";
    return file->kind == FILE_MISSING ? "has appeared" : "has changed";
}
