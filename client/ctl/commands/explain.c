/* jitcctl explain: compares a request with the entries nearest to it. It compiles nothing. */
#include "client/ctl/entries.h"
#include "client/ctl/json.h"
#include "client/ctl/print.h"
#include "client/ctl/request.h"

#include <fcntl.h>
#include <sys/param.h>

/* How many of the entries with a like name are fetched and compared. */
#define CANDIDATES 16

struct explain {
    struct request_options source;
    bool json;
    struct toolchain toolchain;
};

struct reason {
    const char *cause; /* for programs */
    const char *text;
};

/* How a request differs from @entry. With no reason, it is a hit. */
struct comparison {
    const struct entry *entry;
    ARRAY(struct reason) reasons;
};

static error_t parse_option(int key, UNUSED char *value, struct argp_state *state)
{
    struct explain *explain = state->input;
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    state->child_inputs[0] = &explain->source;
    state->child_inputs[1] = &explain->json;
    return 0;
}

static const struct argp argp = {
    .parser = parse_option,
    .args_doc = "FILE --target TARGET [-- BUILD OPTION...]",
    .doc = "Say whether 'jitcctl compile' with these arguments would find an entry in the store, "
           "and if not, why. Bundles and the remote are not asked.",
    .children = CTL_CHILDREN({ .argp = &request_argp }, { .argp = &json_argp }),
};

static void add_reason(struct comparison *comparison, const char *cause, const char *text)
{
    CTL_ADD(&comparison->reasons, { cause, text });
}

static void compare_files(struct comparison *comparison)
{
    struct file_list list = comparison->entry->files;
    size_t before = comparison->reasons.count;
    for (size_t i = 0; i < list.count; i++) {
        const char *change = entry_file_change(&list.files[i]);
        if (change)
            add_reason(comparison, "file_changed", ctl_format("%s %s", list.files[i].path, change));
    }

    size_t changed;
    if (comparison->reasons.count == before && !file_list_holds(AT_FDCWD, &list, &changed))
        add_reason(comparison, "file_changed",
                   ctl_format("%s is linked differently", list.files[changed].path));
}

static size_t first_changed_line(struct span a, struct span b)
{
    const char *left = a.data, *right = b.data;
    size_t line = 1;
    for (size_t i = 0; i < MIN(a.size, b.size) && left[i] == right[i]; i++)
        line += left[i] == '\n';
    return line;
}

static bool is_word_edge(char character)
{
    return character == ' ' || character == '\0';
}

static bool has_same_words(const char *old, const char *new)
{
    for (;;) {
        old += strspn(old, " ");
        new += strspn(new, " ");
        size_t length = strcspn(old, " ");
        if (length != strcspn(new, " ") || memcmp(old, new, length) != 0)
            return false;
        if (length == 0)
            return true;
        old += length;
        new += length;
    }
}

/* Leaves out the words that both start and end with. */
static const char *show_changed_words(const char *old, const char *new)
{
    if (has_same_words(old, new))
        return ctl_format("only in spacing, '%s' now, and '%s' then", new, old);

    size_t start = 0;
    for (size_t i = 0; old[i] || new[i]; i++) {
        if (is_word_edge(old[i]) && is_word_edge(new[i]))
            start = i;
        if (old[i] != new[i])
            break;
    }
    old += start + strspn(old + start, " ");
    new += start + strspn(new + start, " ");

    size_t old_size = strlen(old), new_size = strlen(new), end = 0;
    for (size_t i = 1; i <= MIN(old_size, new_size) && old[old_size - i] == new[new_size - i]; i++)
        if ((i == old_size || old[old_size - i - 1] == ' ') &&
            (i == new_size || new[new_size - i - 1] == ' '))
            end = i + 1;
    return ctl_format("'%.*s' now, and '%.*s' then", (int)(new_size - MIN(end, new_size)), new,
                      (int)(old_size - MIN(end, old_size)), old);
}

static struct digest digest_of_field(const struct field *field, const jitc_request *request)
{
    struct hasher hasher;
    hasher_init(&hasher);
    schema_hash(&(struct schema){ sizeof(*request), field, 1 }, request, &hasher);
    return hasher_finish(&hasher);
}

static const char *show_change(const struct field *field, const jitc_request *old,
                               const jitc_request *new)
{
    size_t count;
    const void *was = field_elements(field, old, &count), *is = field_elements(field, new, &count);
    if (field->type == FIELD_BYTES)
        return ctl_format(" from line %zu",
                          first_changed_line(field_bytes(field, old), field_bytes(field, new)));
    if (field->type == FIELD_ENUM)
        return ctl_format(": %s now, and %s then", field->names[*(const uint32_t *)is],
                          field->names[*(const uint32_t *)was]);
    if (field->type == FIELD_STRING && field->shape == SHAPE_ONE)
        return ctl_format(": %s", show_changed_words(*(const char *const *)was ?: "",
                                                     *(const char *const *)is ?: ""));
    return "";
}

static void compare_requests(struct comparison *comparison, const jitc_request *request)
{
    const struct entry *entry = comparison->entry;
    jitc_request old;
    if (!entry_request(entry, &old)) {
        /* The entry was stored without its request, so only its summary can be compared. */
        old = *request;
        old.name = entry->name;
        old.target = entry->target;
        old.options = entry->options;
    }

    for (size_t f = 0; f < request_schema.field_count; f++) {
        const struct field *field = &request_schema.fields[f];
        struct digest was = digest_of_field(field, &old), is = digest_of_field(field, request);
        if (!digest_equal(&was, &is))
            add_reason(
                comparison, ctl_format("%s_changed", field->name),
                ctl_format("the %s changed%s", field->name, show_change(field, &old, request)));
    }
    if (comparison->reasons.count == 0)
        add_reason(comparison, "source_changed", "the source or another input changed");
}

static struct comparison compare(const struct explain *explain, const struct entry *entry,
                                 bool has_same_key)
{
    struct comparison comparison = { .entry = entry };
    if (!has_same_key)
        compare_requests(&comparison, &explain->source.request);
    if (!entry_is_current(entry, &explain->toolchain))
        add_reason(&comparison, "toolchain_changed", "the compiler or its libraries are new");
    compare_files(&comparison);
    return comparison;
}

/* The result has no entry if none matches @filter. */
static struct comparison find_nearest(const struct explain *explain, struct entry_filter filter)
{
    bool by_key = filter.key_prefix;
    struct entry_list list = entries_by_recency(filter);
    struct comparison nearest = { 0 };
    for (size_t i = 0; i < (by_key ? list.count : MIN(list.count, CANDIDATES)); i++) {
        const struct entry *entry =
            entries_fetch(&list.entries[i], by_key ? DETAIL_FILES : DETAIL_INPUTS);
        if (!entry)
            continue;
        struct comparison comparison = compare(explain, entry, by_key);
        bool is_nearer = !nearest.entry || comparison.reasons.count < nearest.reasons.count;
        array_free(is_nearer ? &nearest.reasons : &comparison.reasons);
        if (is_nearer)
            nearest = comparison;
    }
    return nearest;
}

/* Returns a pattern of @prefix followed by @text, with the wildcards of @text escaped. */
static const char *glob_of(const char *prefix, const char *text)
{
    CLEANUP(buffer_free) struct buffer glob = { 0 };
    buffer_add_string(&glob, prefix);
    for (; *text; text++)
        buffer_printf(&glob, strchr("*?[\\", *text) ? "\\%c" : "%c", *text);
    return ctl_keep(&glob);
}

static struct comparison diagnose(const struct explain *explain, const struct digest *key)
{
    const jitc_request *request = &explain->source.request;
    const char *slash = strrchr(request->name, '/');
    const char *base = slash ? slash + 1 : request->name;
    const struct entry_filter searches[] = {
        { .key_prefix = ctl_format("%s", digest_format(key).text) },
        { .name = glob_of("", request->name), .target = request->target },
        { .name = glob_of("", request->name) },
        { .name = glob_of("", base) },
        { .name = glob_of("*/", base) },
    };
    for (size_t i = 0; i < COUNT_OF(searches); i++) {
        struct entry_filter filter = searches[i];
        filter.uid = geteuid();
        filter.kinds = 1U << ENTRY_COMPILED;
        struct comparison nearest = find_nearest(explain, filter);
        if (nearest.entry)
            return nearest;
    }

    struct comparison none = { 0 };
    add_reason(&none, "new", "no program of this name is in the store");
    return none;
}

static void print_json(const struct digest *key, const struct comparison *comparison)
{
    const struct reason *reasons = comparison->reasons.items;
    json_t *array = json_array();
    for (size_t i = 0; i < comparison->reasons.count; i++)
        json_append(array, json_pack("{s:s, s:o}", "cause", reasons[i].cause, "text",
                                     json_of_text(reasons[i].text)));
    json_print(json_pack(
        "{s:s, s:o, s:o?, s:o}", "cache", comparison->reasons.count ? "miss" : "hit", "key",
        json_of_digest(key), "nearest",
        comparison->entry ? json_of_digest(&comparison->entry->key) : NULL, "reasons", array));
}

static void print_reasons(const jitc_request *request, const struct comparison *comparison)
{
    const struct entry *entry = comparison->entry;
    const struct reason *reasons = comparison->reasons.items;
    print_line("%s for %s would %s%s", request->name, request->target,
               comparison->reasons.count ? "miss" : "hit",
               entry ? ctl_format(". The %s is %s, used %s",
                                  comparison->reasons.count ? "nearest entry" : "entry",
                                  show_key(&entry->key), show_age(entry->used))
                     : "");
    for (size_t i = 0; i < comparison->reasons.count; i++)
        print_line("  %s", reasons[i].text);
}

static int run(int argc, char **argv)
{
    struct explain explain = { 0 };
    char **build_options = ctl_parse(&argp, argc, argv, &explain);
    const jitc_request *request = request_finish(&explain.source, build_options);
    bool no_cache = request->flags & JITC_NO_CACHE;
    explain.source.request.flags &= ~(uint32_t)JITC_NO_CACHE;
    explain.toolchain = entries_toolchain();

    struct digest key = request_key(request);
    struct comparison comparison = diagnose(&explain, &key);
    if (no_cache)
        add_reason(&comparison, "no_cache", "--no-cache is given");
    if (explain.json)
        print_json(&key, &comparison);
    else
        print_reasons(request, &comparison);
    array_free(&comparison.reasons);
    return EXIT_DONE;
}

const struct command explain_command = { "explain", "Say why a compile would miss", run };
