/* jitcctl inspect. What an entry does not hold is compiled again from its stored inputs, never
 * from the files that are on disk now. */
#include "client/ctl/entries.h"
#include "client/ctl/file.h"
#include "client/ctl/json.h"
#include "client/ctl/print.h"
#include "client/ctl/program.h"
#include "client/ctl/request.h"
#include "proto/format/record.h"

enum { OPTION_ID = OPTION_FIRST, OPTION_IR, OPTION_OPTIMIZED_IR, OPTION_ASSEMBLY };

struct inspect {
    struct entry_filter filter;
    const char *what;
    uint64_t id;
    enum jitc_output text; /* JITC_OUTPUT_BINARY if none is asked for */
    const char *output;
    bool json;

    struct entry *entry;
    struct record record;
    jitc_program program;
    jitc_result *description; /* which @program's structs point into */
    bool is_outdated;
};

static void choose_text(struct argp_state *state, enum jitc_output text)
{
    struct inspect *inspect = state->input;
    if (inspect->text != JITC_OUTPUT_BINARY)
        argp_error(state, "give only one of --ir, --optimized-ir and --assembly");
    inspect->text = text;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct inspect *inspect = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &inspect->filter;
        state->child_inputs[1] = &inspect->json;
        return 0;
    case ARGP_KEY_ARG:
        inspect->what = value;
        return state->arg_num == 0 ? 0 : ARGP_ERR_UNKNOWN;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "give a key or a program's name, as 'jitcctl list' shows them");
        return 0;
    case OPTION_ID:
        inspect->id = ctl_parse_count("--id", value, INT64_MAX);
        return 0;
    case OPTION_IR:
        choose_text(state, JITC_OUTPUT_IR);
        return 0;
    case OPTION_OPTIMIZED_IR:
        choose_text(state, JITC_OUTPUT_OPTIMIZED_IR);
        return 0;
    case OPTION_ASSEMBLY:
        choose_text(state, JITC_OUTPUT_ASSEMBLY);
        return 0;
    case 'o':
        inspect->output = value;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    { "id", OPTION_ID, "ID", 0, "Of several entries that match, take this one", 0 },
    { "ir", OPTION_IR, NULL, 0, "Print the LLVM IR as the front end made it", 0 },
    { "optimized-ir", OPTION_OPTIMIZED_IR, NULL, 0, "Print the LLVM IR after optimization", 0 },
    { "assembly", OPTION_ASSEMBLY, NULL, 0, "Print the assembly", 0 },
    { "output", 'o', "FILE", 0, "Write that text, or else the stored binary, to FILE", 0 },
    { 0 },
};

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "KEY|NAME",
    .doc = "Show an entry: its kernels, their arguments, struct layouts, the files that it depends "
           "on and its log. Give the first digits of its key, or a glob for its program's name.",
    .children = CTL_CHILDREN({ .argp = &entries_user_argp }, { .argp = &json_argp }),
};

static void load_entry(struct inspect *inspect)
{
    struct entry *entry = entries_choose(inspect->filter, inspect->what, inspect->id);
    if (record_parse(entry->record, &inspect->record) < 0 ||
        record_program(&inspect->record, &ctl_arena, &inspect->program) < 0)
        ctl_fail(EXIT_SERVICE, "the entry is damaged; 'jitcctl verify' removes it");
    inspect->entry = entry;

    struct toolchain toolchain = entries_toolchain();
    inspect->is_outdated = !entry_is_current(entry, &toolchain);
}

/* Shaders have their layouts already. For the other languages libclang has to parse again. */
static void add_description(struct inspect *inspect)
{
    jitc_request request;
    if (!entry_request(inspect->entry, &request) || request.language > JITC_LANGUAGE_HIP ||
        request.output == JITC_OUTPUT_DESCRIPTION || inspect->record.rejected)
        return;

    request.output = JITC_OUTPUT_DESCRIPTION;
    if (client_compile(ctl_client(), &request, &inspect->entry->files, NULL, NULL,
                       &inspect->description) < 0) {
        ctl_warn("struct layouts are left out: %s", jitc_last_error());
        return;
    }

    const jitc_program *described = ctl_need(jitc_result_program(inspect->description));
    jitc_program *program = &inspect->program;
    program->structs = described->structs;
    program->struct_count = described->struct_count;
    program->diagnostics = described->diagnostics;
    program->diagnostic_count = described->diagnostic_count;
    for (size_t i = 0; i < program->kernel_count; i++) {
        const jitc_kernel *kernel =
            jitc_result_kernel(inspect->description, program->kernels[i]->name);
        if (kernel)
            ((jitc_kernel *)program->kernels[i])->position = kernel->position;
    }
}

static json_t *json_of_files(const struct file_list *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++) {
        const struct file_ref *file = &list->files[i];
        json_t *object = json_object();
        json_put(object, "path", json_of_text(file->path));
        json_put(object, "kind", json_string(file_kind_names[file->kind]));
        if (file->kind == FILE_REGULAR)
            json_put(object, "digest", json_of_digest(&file->digest));
        json_put(object, "changed", json_boolean(entry_file_change(file)));
        json_append(array, object);
    }
    return array;
}

static void print_json(const struct inspect *inspect)
{
    json_t *object = json_of_struct(&entry_schema, inspect->entry);
    json_put(object, "files", json_of_files(&inspect->entry->files));
    json_put(object, "outdated", json_boolean(inspect->is_outdated));
    json_put(object, "size", json_of_count(inspect->record.binary.size));
    json_put(object, "log", json_of_span(inspect->record.log));
    json_object_update_new(object, json_of_struct(&program_schema, &inspect->program));
    json_print(object);
}

static void print_summary(const struct inspect *inspect)
{
    const struct entry *entry = inspect->entry;
    struct table table = TABLE("", "");
    TABLE_ROW(&table, "Key", digest_format(&entry->key).text);
    TABLE_ROW(&table, "Name", entry->name);
    TABLE_ROW(&table, entry->kind == ENTRY_BLOB ? "Driver" : "Target", entry->target);
    TABLE_ROW(&table, "Options", entry->options);
    TABLE_ROW(&table, "User", show_user(entry->uid));
    TABLE_ROW(&table, "Result",
              ctl_format("%s, made in %s by a %s",
                         entry->rejected ? "rejected" : show_bytes(inspect->record.binary.size),
                         show_duration(entry->compile_us), entry_origin_names[entry->origin]));
    TABLE_ROW(&table, "Stored", show_age(entry->created));
    TABLE_ROW(&table, "Used",
              ctl_format("%s, %s", show_age(entry->used), show_plural(entry->hits, "hit", "hits")));
    if (inspect->is_outdated)
        TABLE_ROW(&table, "Outdated", "the compiler has changed since");
    table_print(&table, false);
}

static void print_files(const struct file_list *list)
{
    struct table table = TABLE("DEPENDS ON", "WAS", "SEEN FROM HERE");
    for (size_t i = 0; i < list->count; i++)
        TABLE_ROW(&table, list->files[i].path, file_kind_names[list->files[i].kind],
                  entry_file_change(&list->files[i]) ?: "is the same");
    table_print(&table, true);
}

static void print_tables(const struct inspect *inspect)
{
    print_summary(inspect);
    program_print(&inspect->program, true);
    print_files(&inspect->entry->files);
    if (inspect->record.log.size > 0) {
        puts("\nLOG");
        ctl_print(stdout, inspect->record.log);
    }
}

static int show_text_output(const struct inspect *inspect)
{
    jitc_request request;
    if (!entry_request(inspect->entry, &request))
        ctl_fail(EXIT_USAGE, "this entry came without its source, so it cannot be compiled again");
    if (inspect->is_outdated)
        ctl_warn("the compiler has changed since this entry was made; this is the new one's code");

    bool rejected;
    request.output = inspect->text;
    CLEANUP(jitc_result_freep)
    jitc_result *result = request_compile(&request, &inspect->entry->files, NULL, &rejected);
    if (rejected)
        ctl_print(stderr, span_of_string(jitc_result_log(result)));
    else if (inspect->json)
        json_print(json_pack("{s:o}", "text", json_of_span(result_code(result))));
    else
        file_write(inspect->output ?: "-", result_code(result));
    return rejected ? EXIT_REJECTED : EXIT_DONE;
}

static int run(int argc, char **argv)
{
    struct inspect inspect = { .filter = entries_visible() };
    ctl_parse(&argp, argc, argv, &inspect);
    if (inspect.json && inspect.output)
        ctl_fail(EXIT_USAGE, "give either --json or -o");

    load_entry(&inspect);
    if (inspect.text != JITC_OUTPUT_BINARY)
        return show_text_output(&inspect);
    if (inspect.output) {
        if (inspect.record.rejected)
            ctl_fail(EXIT_REJECTED, "this entry's source was rejected, so it has no binary");
        file_write(inspect.output, inspect.record.binary);
        return EXIT_DONE;
    }

    add_description(&inspect);
    (inspect.json ? print_json : print_tables)(&inspect);
    jitc_result_free(inspect.description);
    return EXIT_DONE;
}

const struct command inspect_command = { "inspect", "Show an entry, its IR or its assembly", run };
