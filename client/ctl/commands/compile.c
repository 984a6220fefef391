/* jitcctl compile: compiles one source through the cache. */
#include "client/ctl/depfile.h"
#include "client/ctl/file.h"
#include "client/ctl/json.h"
#include "client/ctl/print.h"
#include "client/ctl/program.h"
#include "client/ctl/recording.h"
#include "client/ctl/request.h"
#include "proto/format/metadata.h"

enum { OPTION_EMIT = OPTION_FIRST, OPTION_DEPFILE, OPTION_REPLAY };

struct compile {
    struct request_options source;
    const char *output;
    const char *depfile;
    const char *replay;
    bool json;
    bool verbose;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct compile *compile = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &compile->source;
        state->child_inputs[1] = &compile->json;
        return 0;
    case 'o':
        compile->output = value;
        return 0;
    case 'v':
        compile->verbose = true;
        return 0;
    case OPTION_DEPFILE:
        compile->depfile = value;
        return 0;
    case OPTION_REPLAY:
        compile->replay = value;
        return 0;
    case OPTION_EMIT:
        compile->source.request.output = ctl_parse_choice("--emit", value, output_names);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* clang-format off */
static const struct argp_option options[] = {
    { "output", 'o', "FILE", 0, "Write the result to FILE; - is standard output", 0 },
    { "depfile", OPTION_DEPFILE, "FILE", 0,
      "Write a rule for Make or Ninja with the files that the output depends on", 0 },
    { "emit", OPTION_EMIT, "KIND", 0,
      "binary (the default), object, assembly, ir, optimized-ir or description", 0 },
    { "replay", OPTION_REPLAY, "INDEX", 0,
      "Compile afresh, with only the files that a reproducer's INDEX lists", 0 },
    { "verbose", 'v', NULL, 0, "Describe the result even with -o, hidden arguments too", 0 },
    { 0 },
};

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "FILE --target TARGET [-- BUILD OPTION...]",
    .doc = "Compile FILE, or fetch the result from the cache. Without -o, describe the result, or "
           "print it if it is text. The build log goes to standard error.\v"
           "Example:\n  jitcctl compile saxpy.cl --target gfx1030 -o saxpy.elf -- -DN=4 -I include",
    .children = CTL_CHILDREN({ .argp = &request_argp }, { .argp = &json_argp }),
};
/* clang-format on */

static bool is_text(enum jitc_output output)
{
    return output == JITC_OUTPUT_ASSEMBLY || output == JITC_OUTPUT_IR ||
           output == JITC_OUTPUT_OPTIMIZED_IR;
}

static void check_output(const struct compile *compile)
{
    enum jitc_output kind = compile->source.request.output;
    if (kind == JITC_OUTPUT_DESCRIPTION)
        ctl_fail(EXIT_USAGE, "a description has no code for -o; redirect --json instead");
    if (file_is_standard(compile->output)) {
        if (compile->json || compile->verbose)
            ctl_fail(EXIT_USAGE, "-o - leaves no room on standard output for --json or --verbose");
        if (!is_text(kind) && isatty(STDOUT_FILENO))
            ctl_fail(EXIT_USAGE, "a binary cannot be written to a terminal");
    }
    for (size_t i = 0; i < compile->source.file_count; i++)
        if (file_is_same(compile->output, compile->source.files[i]))
            ctl_fail(EXIT_USAGE, "-o %s would overwrite the input", compile->output);
}

static void check_depfile(const struct compile *compile)
{
    if (!compile->output || file_is_standard(compile->output))
        ctl_fail(EXIT_USAGE, "--depfile needs -o FILE, which is the target of its rule");
    if (file_is_standard(compile->depfile) && (compile->json || compile->verbose))
        ctl_fail(EXIT_USAGE, "--depfile - leaves no room for --json or --verbose");
    if (string_equal(compile->depfile, compile->output) ||
        file_is_same(compile->depfile, compile->output))
        ctl_fail(EXIT_USAGE, "--depfile and -o name the same file");
}

/* The headers among @inputs are known only after the compile. @path may be NULL. */
static void protect_inputs(const char *option, const char *path, const char *const *inputs)
{
    for (; path && *inputs; inputs++)
        if (file_is_same(path, *inputs))
            ctl_fail(EXIT_USAGE, "%s %s would overwrite an input", option, path);
}

static void print_json(const struct compile *compile, const jitc_result *result,
                       const char *const *inputs, bool rejected)
{
    const jitc_request *request = &compile->source.request;
    char key[JITC_ID_SIZE];
    jitc_result_key(result, key);

    json_t *object = json_object();
    json_put(object, "cache", json_string(jitc_result_is_hit(result) ? "hit" : "miss"));
    json_put(object, "key", json_string(key));
    json_put(object, "target", json_of_text(request->target));
    json_put(object, "rejected", json_boolean(rejected));
    json_put(object, "size", json_of_count(result_code(result).size));
    json_put(object, "compile_us", json_of_count(jitc_result_compile_us(result)));
    json_put(object, "log", json_of_text(jitc_result_log(result)));
    json_t *files = json_array();
    for (; *inputs; inputs++)
        json_append(files, json_of_text(*inputs));
    json_put(object, "files_read", files);
    if (is_text(request->output) && !compile->output)
        json_put(object, "text", json_of_span(result_code(result)));
    json_object_update_new(object,
                           json_of_struct(&program_schema, ctl_need(jitc_result_program(result))));
    json_print(object);
}

static void print_summary(const struct compile *compile, const jitc_result *result, uint64_t us)
{
    const jitc_request *request = &compile->source.request;
    char key[JITC_ID_SIZE];
    jitc_result_key(result, key);

    const char *outcome = ctl_format("miss, compiled in %s", show_duration(us));
    if (jitc_result_is_hit(result))
        outcome = ctl_format("hit in %s (the compile took %s)", show_duration(us),
                             show_duration(jitc_result_compile_us(result)));
    print_line("%s for %s: %s, %s, key %.12s", request->name, request->target, outcome,
               show_bytes(result_code(result).size), key);
    program_print(ctl_need(jitc_result_program(result)), compile->verbose);
}

static jitc_result *get_result(const struct compile *compile, struct file_list *ret_lookups,
                               bool *ret_rejected)
{
    if (!compile->replay)
        return request_compile(&compile->source.request, NULL, ret_lookups, ret_rejected);
    struct file_list files = recording_load(compile->replay);
    return request_compile(&compile->source.request, &files, ret_lookups, ret_rejected);
}

static int run(int argc, char **argv)
{
    struct compile compile = { 0 };
    char **build_options = ctl_parse(&argp, argc, argv, &compile);
    const jitc_request *request = request_finish(&compile.source, build_options);
    if (compile.depfile)
        check_depfile(&compile);
    if (compile.output)
        check_output(&compile);
    else if (is_text(request->output) && !compile.json)
        compile.output = "-";

    bool rejected;
    struct file_list lookups = { 0 };
    uint64_t started_us = now_us();
    CLEANUP(jitc_result_freep) jitc_result *result = get_result(&compile, &lookups, &rejected);
    uint64_t elapsed_us = now_us() - started_us;
    const char *const *inputs = depfile_inputs(&compile.source, &lookups);

    if (!compile.json)
        ctl_print(stderr, span_of_string(jitc_result_log(result)));
    protect_inputs("-o", compile.output, inputs);
    protect_inputs("--depfile", compile.depfile, inputs);
    if (compile.depfile && !rejected)
        depfile_write(compile.depfile, compile.output, inputs);
    if (compile.output && !rejected)
        file_write(compile.output, result_code(result));
    if (compile.json)
        print_json(&compile, result, inputs, rejected);
    else if (!rejected && (!compile.output || compile.verbose))
        print_summary(&compile, result, elapsed_us);
    return rejected ? EXIT_REJECTED : EXIT_DONE;
}

const struct command compile_command = { "compile", "Compile a file through the cache", run };
