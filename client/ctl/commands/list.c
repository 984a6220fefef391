/* jitcctl list: lists the entries that a filter selects. */
#include "client/ctl/entries.h"
#include "client/ctl/json.h"
#include "client/ctl/print.h"

#define SHOWN_OPTIONS_BYTES 40

enum { OPTION_FAILURES = OPTION_FIRST };

struct list {
    struct entry_cursor cursor;
    bool json;
};

static error_t parse_option(int key, UNUSED char *value, struct argp_state *state)
{
    struct list *list = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &list->cursor.list.filter;
        state->child_inputs[1] = &list->json;
        return 0;
    case OPTION_FAILURES:
        list->cursor.list.filter.kinds = 1U << ENTRY_FAILURE;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    { "failures", OPTION_FAILURES, NULL, 0, "List the recent crashes and hangs instead", 0 },
    { 0 },
};

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .doc = "List your entries, oldest first. Root sees everyone's.",
    .children = CTL_CHILDREN({ .argp = &entries_filter_argp }, { .argp = &json_argp }),
};

/* Entries are written one at a time, so that a million take no more memory than one page. */
static void print_json(struct entry_cursor *cursor)
{
    const struct entry *entry = entries_next(cursor);
    putchar('[');
    for (const char *separator = ""; entry; entry = entries_next(cursor), separator = ",\n") {
        json_t *object = json_of_struct(&entry_schema, entry);
        json_object_del(object, "files");
        fputs(separator, stdout);
        json_write(object);
    }
    puts("]");
}

static const char *show_options(const char *text)
{
    if (strlen(text) <= SHOWN_OPTIONS_BYTES)
        return text;
    return ctl_format("%.*s...", SHOWN_OPTIONS_BYTES - 3, text);
}

static void print_table(struct entry_cursor *cursor)
{
    struct table table =
        TABLE("KEY", ">ID", "USER", "TARGET", "KIND", ">SIZE", ">HITS", "USED", "NAME", "OPTIONS");
    for (const struct entry *entry; (entry = entries_next(cursor));)
        TABLE_ROW(&table, show_key(&entry->key), show_count(entry->id), show_user(entry->uid),
                  entry->target, entry->rejected ? "rejected" : entry_kind_names[entry->kind],
                  show_bytes(entry->bytes), show_count(entry->hits), show_age(entry->used),
                  entry->name, show_options(entry->options));
    if (table.cells.size == 0)
        ctl_warn("no entries");
    table_print(&table, false);
}

static int run(int argc, char **argv)
{
    struct list list = { .cursor.list = { entries_visible(), DETAIL_SUMMARY } };
    ctl_parse(&argp, argc, argv, &list);
    (list.json ? print_json : print_table)(&list.cursor);
    return EXIT_DONE;
}

const struct command list_command = { "list", "List the entries", run };
