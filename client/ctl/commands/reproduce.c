/* jitcctl reproduce: writes out all that a compile was given, and a script that repeats it. */
#include "client/ctl/entries.h"
#include "client/ctl/file.h"
#include "client/ctl/print.h"
#include "client/ctl/recording.h"

#include <sys/stat.h>

enum { OPTION_ID = OPTION_FIRST };

struct reproduce {
    struct entry_filter filter;
    const char *what;
    uint64_t id;
    const char *directory;
    struct buffer script;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct reproduce *reproduce = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &reproduce->filter;
        return 0;
    case ARGP_KEY_ARG:
        reproduce->what = value;
        return state->arg_num == 0 ? 0 : ARGP_ERR_UNKNOWN;
    case OPTION_ID:
        reproduce->id = ctl_parse_count("--id", value, INT64_MAX);
        return 0;
    case 'o':
        reproduce->directory = value;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    { "output", 'o', "DIR", 0, "The new directory to write (default: jitc-KEY)", 0 },
    { "id", OPTION_ID, "ID", 0, "Of several entries that match, take this one", 0 },
    { 0 },
};

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "[KEY|NAME]",
    .doc = "Save the source, headers and options of a compile, with a script that repeats it on "
           "any machine. It may be an entry, or a recent crash or hang; by default, the last of "
           "those.",
    .children = CTL_CHILDREN({ .argp = &entries_user_argp }),
};

/* Adds a line with @option and, unless it is NULL, @value, quoted for the shell. */
static void add_option(struct reproduce *reproduce, const char *option, const char *value)
{
    struct buffer *script = &reproduce->script;
    buffer_printf(script, " \\\n    %s", option);
    if (!value)
        return;
    buffer_add_string(script, "'");
    for (; *value; value++)
        buffer_add(script, *value == '\'' ? "'\\''" : value, *value == '\'' ? 4 : 1);
    buffer_add_string(script, "'");
}

static const char *save(const struct reproduce *reproduce, const char *name, struct span contents)
{
    file_write(file_join(reproduce->directory, name), contents);
    return name;
}

static const char *save_input(const struct reproduce *reproduce, const char *kind, size_t index,
                              const jitc_input *input)
{
    return save(reproduce, ctl_format("%s-%zu-%s", kind, index, file_safe_name(input->name)),
                span_of(input->data, input->size));
}

static void add_inputs(struct reproduce *reproduce, const jitc_request *request)
{
    if (request->language != JITC_LANGUAGE_LINK)
        add_option(reproduce, "",
                   save(reproduce, ctl_format("source-%s", file_safe_name(request->name)),
                        span_of(request->source, request->source_size)));
    for (size_t i = 0; i < request->object_count; i++)
        add_option(reproduce, "", save_input(reproduce, "object", i, &request->objects[i]));
    for (size_t i = 0; i < request->header_count; i++)
        add_option(reproduce, "--header=",
                   ctl_format("%s=%s", request->headers[i].name,
                              save_input(reproduce, "header", i, &request->headers[i])));
}

static void add_settings(struct reproduce *reproduce, const jitc_request *request)
{
    add_option(reproduce, "--name=", request->name);
    add_option(reproduce, "--language=", language_names[request->language]);
    add_option(reproduce, "--emit=", output_names[request->output]);
    add_option(reproduce, "--target=", request->target);
    add_option(reproduce, "--options=", request->options);
    if (*request->extensions)
        add_option(reproduce, "--extensions=", request->extensions);
    if (request->flags & JITC_NO_FILESYSTEM)
        add_option(reproduce, "--no-filesystem", NULL);
    if (request->flags & JITC_NVIDIA_OPENCL)
        add_option(reproduce, "--nvidia-opencl", NULL);
    for (size_t i = 0; i < request->name_expression_count; i++)
        add_option(reproduce, "--name-expression=", request->name_expressions[i]);
    for (size_t i = 0; i < request->constant_count; i++)
        add_option(
            reproduce, "--constant=",
            ctl_format("%u=%#" PRIx64, request->constants[i].id, request->constants[i].bits));
}

static void add_header(struct buffer *script, const struct entry *entry)
{
    buffer_add_string(script, "#!/bin/sh\n"
                              "# Repeats a compile, in this directory. Arguments go to jitcctl.\n"
                              "# Written by jitcctl " JITC_VERSION ".\n");
    if (entry->kind == ENTRY_FAILURE)
        buffer_printf(
            script, "# It failed with: %s\n",
            show_text(ctl_need(arena_copy(&ctl_arena, entry->record.data, entry->record.size))));
    buffer_add_string(script, "cd \"$(dirname \"$0\")\" || exit 2\nexec jitcctl compile");
}

/* A failure goes before an entry of the same name, since that is what people report. */
static struct entry *choose_entry(const struct reproduce *reproduce)
{
    struct entry_filter failures = reproduce->filter;
    failures.kinds = 1U << ENTRY_FAILURE;
    struct entry *failure = entries_find(failures, reproduce->what ?: "*", reproduce->id);
    if (failure)
        return failure;
    if (!reproduce->what)
        ctl_fail(EXIT_USAGE, "no compile has crashed or hung lately; give an entry's key or name");
    return entries_choose(reproduce->filter, reproduce->what, reproduce->id);
}

static int run(int argc, char **argv)
{
    struct reproduce reproduce = { .filter = entries_visible() };
    ctl_parse(&argp, argc, argv, &reproduce);

    const struct entry *entry = choose_entry(&reproduce);
    jitc_request request;
    if (!entry_request(entry, &request))
        ctl_fail(EXIT_USAGE, "this entry came without its source, so it cannot be reproduced");
    if (!reproduce.directory)
        reproduce.directory = ctl_format("jitc-%s", show_key(&entry->key));

    file_make_directory(reproduce.directory);
    recording_save(&entry->files, reproduce.directory);
    add_header(&reproduce.script, entry);
    add_inputs(&reproduce, &request);
    add_settings(&reproduce, &request);
    add_option(&reproduce, "--replay=" RECORDING_INDEX " \"$@\"\n", NULL);

    const char *script = file_join(reproduce.directory, "reproduce.sh");
    file_write(script, span_of_string(ctl_keep(&reproduce.script)));
    buffer_free(&reproduce.script);
    chmod(script, 0755);
    print_line("Wrote %s, which repeats the compile of %s", script, request.name);
    return EXIT_DONE;
}

const struct command reproduce_command = { "reproduce", "Save a compile for a bug report", run };
