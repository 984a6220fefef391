/* jitcctl launch: compiles a kernel, runs it, and prints its buffers. */
#include "client/ctl/file.h"
#include "client/ctl/json.h"
#include "client/ctl/launch_args.h"
#include "client/ctl/print.h"
#include "client/ctl/request.h"

#include <math.h>

enum { OPTION_OFFSET = OPTION_FIRST, OPTION_SAVE, OPTION_THREADS, OPTION_EXTRA_LOCAL };

struct launch {
    struct request_options source;
    jitc_launch_request request;
    const char *global, *local, *offset;
    const char **args;
    const char **saves;
    size_t save_count;
    bool quiet;
    bool json;
};

DEFINE_CLEANUP(jitc_device *, jitc_device_close)
DEFINE_CLEANUP(jitc_module *, jitc_module_free)

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct launch *launch = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &launch->source;
        state->child_inputs[1] = &launch->json;
        launch->args = CTL_NEW(const char *, state->argc);
        launch->saves = CTL_NEW(const char *, state->argc);
        break;
    case 'k':
        launch->request.kernel = value;
        break;
    case 'g':
        launch->global = value;
        break;
    case 'l':
        launch->local = value;
        break;
    case 'a':
        launch->args[launch->request.arg_count++] = value;
        break;
    case 'q':
        launch->quiet = true;
        break;
    case OPTION_OFFSET:
        launch->offset = value;
        break;
    case OPTION_SAVE:
        launch->saves[launch->save_count++] = value;
        break;
    case OPTION_THREADS:
        launch->request.threads = (uint32_t)ctl_parse_count("--threads", value, UINT32_MAX);
        break;
    case OPTION_EXTRA_LOCAL:
        launch->request.extra_local = (uint32_t)ctl_parse_count("--extra-local", value, GIB);
        break;
    case ARGP_KEY_END:
        if (!launch->global)
            argp_error(state, "say how many work-items to run, with --global");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

/* clang-format off */
static const struct argp_option options[] = {
    { "kernel", 'k', "NAME", 0, "The kernel to run, if there are several", 0 },
    { "global", 'g', "N[,N[,N]]", 0, "The number of work-items in each dimension", 0 },
    { "local", 'l', "N[,N[,N]]", 0, "The size of a work-group; by default, one that fits", 0 },
    { "offset", OPTION_OFFSET, "N[,N[,N]]", 0, "The global id of the first work-item", 0 },
    { "arg", 'a', "[NAME=][TYPE:]CONTENTS", 0, "The next argument, or the one called NAME", 0 },
    { "save", OPTION_SAVE, "NAME=FILE", 0, "Write a buffer's bytes to FILE instead of printing it", 0 },
    { "quiet", 'q', NULL, 0, "Print only what the kernel prints", 0 },
    { "threads", OPTION_THREADS, "N", 0, "Run work-groups on N threads of the host (default: 1)", 0 },
    { "extra-local", OPTION_EXTRA_LOCAL, "BYTES", 0, "Memory for extern __shared__ arrays", 0 },
    { 0 },
};

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "FILE --global N [--kernel NAME] [--arg ...] [-- BUILD OPTION...]",
    .doc = "Run a kernel on the host, or with --target sm_NN or gfxNNN on a GPU, and print the "
           "buffers that it may have written. If it traps or faults, the exit status is 1, and "
           "the build option --trace shows where.\v"
           "CONTENTS is one of:\n"
           "  1.5  1,2,3      a scalar, a vector, or a buffer's elements\n"
           "  zeros:N         N elements of zero\n"
           "  fill:N:VALUE    N elements of VALUE\n"
           "  range:N         N elements, counting from 0\n"
           "  text:FILE       the numbers in FILE, between commas or spaces\n"
           "  @FILE           the bytes of FILE\n"
           "  local:N         N elements of local memory\n"
           "  null            a null pointer\n"
           "TYPE, such as float4, is needed where the kernel's type is a typedef or a struct.\n\n"
           "Example:\n  jitcctl launch saxpy.cl --global 4 --arg 2 --arg range:4 --arg fill:4:1",
    .children = (const struct argp_child[]){ { .argp = &request_argp }, { .argp = &json_argp }, { 0 } },
};
/* clang-format on */

static void check(int code)
{
    if (code == -EFAULT) {
        fflush(stdout);
        ctl_print(stderr, span_of_string(ctl_format("jitcctl: %s\n", jitc_launch_error())));
        exit(EXIT_REJECTED);
    }
    if (code < 0)
        ctl_fail(code == -EINVAL || code == -ENOENT || code == -ENOTSUP ? EXIT_USAGE : EXIT_SERVICE,
                 "%s", jitc_launch_error());
}

/* Returns the number of dimensions. */
static uint32_t parse_sizes(const char *option, const char *text, uint64_t max, uint64_t sizes[3])
{
    uint32_t count = 0;
    for (char *rest = (char *)ctl_format("%s", text); rest; count++) {
        if (count == 3)
            ctl_fail(EXIT_USAGE, "%s takes at most 3 numbers", option);
        sizes[count] = ctl_parse_count(option, strsep(&rest, ",x"), max);
    }
    return count;
}

static void parse_range(struct launch *launch)
{
    jitc_launch_request *request = &launch->request;
    uint64_t local[3] = { 0 };
    uint32_t count = parse_sizes("--global", launch->global, INT64_MAX, request->global_size);
    if ((launch->local && parse_sizes("--local", launch->local, UINT32_MAX, local) != count) ||
        (launch->offset &&
         parse_sizes("--offset", launch->offset, INT64_MAX, request->global_offset) != count))
        ctl_fail(EXIT_USAGE, "--local and --offset take as many numbers as --global");
    if (launch->local && local[0] == 0)
        ctl_fail(EXIT_USAGE, "--local takes sizes above zero");

    request->dimensions = count;
    for (size_t i = 0; i < 3; i++)
        request->local_size[i] = (uint32_t)local[i];
}

static jitc_device *open_device(struct launch *launch)
{
    jitc_request *request = &launch->source.request;
    int kind = jitc_device_kind_of(request->target);
    check(kind);
    if (kind != JITC_DEVICE_HOST && launch->json)
        ctl_fail(EXIT_USAGE, "--json cannot capture what a GPU's driver prints; use --save");
    if (kind == JITC_DEVICE_CUDA && launch->offset)
        request->options = ctl_format("%s --global-offset", request->options ?: "");

    jitc_device *device;
    check(jitc_device_open(kind, &device));
    return device;
}

static const jitc_kernel *choose_kernel(const char *name, const jitc_module *module,
                                        const jitc_program *program)
{
    const jitc_kernel *kernel = name ? jitc_module_kernel(module, name) : NULL;
    if (kernel || (!name && program->kernel_count == 1))
        return kernel ? kernel : program->kernels[0];

    CLEANUP(buffer_free) struct buffer names = { 0 };
    for (size_t i = 0; i < program->kernel_count; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", program->kernels[i]->name);
    ctl_fail(EXIT_USAGE, "%s; the program has %s",
             name ? ctl_format("there is no kernel %s", name) : "name a kernel with --kernel",
             names.size ? names.data : "none");
}

/* Where each argument is to be saved, or NULL. */
static const char **parse_saves(const struct launch *launch, const jitc_kernel *kernel,
                                struct launch_arg *args)
{
    const char **paths = CTL_NEW(const char *, kernel->arg_count);
    for (size_t i = 0; i < launch->save_count; i++) {
        const char *text = launch->saves[i];
        size_t length = strcspn(text, "=");
        const struct launch_arg *arg = launch_args_find(kernel, args, span_of(text, length));
        if (!text[length] || !arg || arg->declared->kind != JITC_ARG_BUFFER)
            ctl_fail(EXIT_USAGE, "--save takes NAME=FILE, where NAME is a buffer, not %s", text);
        paths[arg - args] = text + length + 1;
        if (file_is_same(paths[arg - args], launch->source.files[0]))
            ctl_fail(EXIT_USAGE, "--save %s would overwrite the source", text);
    }
    return paths;
}

/* Runs the kernel, and leaves in @args what their buffers then hold. */
static int execute(jitc_device *device, jitc_module *module, jitc_launch_request *request,
                   struct launch_arg *args)
{
    jitc_buffer **buffers = CTL_NEW(jitc_buffer *, request->arg_count);
    jitc_launch_arg *given = CTL_NEW(jitc_launch_arg, request->arg_count);
    for (size_t i = 0; i < request->arg_count; i++) {
        const struct buffer *bytes = &args[i].bytes;
        if (args[i].declared->kind == JITC_ARG_BUFFER && !args[i].is_null)
            check(jitc_buffer_new(device, bytes->data, bytes->size, &buffers[i]));
        given[i] = (jitc_launch_arg){ buffers[i], bytes->data, bytes->size + args[i].local_size };
    }

    request->args = given;
    jitc_launch_catch_faults();
    int r = jitc_launch(module, request);
    for (size_t i = 0; i < request->arg_count; i++) {
        if (r == 0 && buffers[i])
            r = jitc_buffer_read(buffers[i], 0, args[i].bytes.data, args[i].bytes.size);
        jitc_buffer_free(buffers[i]);
    }
    return r;
}

static bool is_output(const struct launch_arg *arg)
{
    return arg->declared->kind == JITC_ARG_BUFFER && !arg->is_null &&
           arg->declared->address_space != JITC_SPACE_CONSTANT &&
           !(arg->declared->qualifiers & JITC_QUALIFIER_CONST);
}

static size_t scalar_count(const struct launch_arg *arg)
{
    return arg->bytes.size / value_type_size(arg->type) * arg->type.lanes;
}

static void print_buffer(const struct launch_arg *arg)
{
    CLEANUP(buffer_free) struct buffer text = { 0 };
    printf("%s =", show_text(arg->declared->name));
    for (size_t i = 0; i < scalar_count(arg); i++) {
        buffer_truncate(&text, 0);
        value_print(arg->type, arg->bytes.data + value_offset(arg->type, i), &text);
        printf("%c%s", i % arg->type.lanes ? ',' : ' ', buffer_string(&text));
    }
    putchar('\n');
}

/* JSON has no number for an infinity or a NaN, and Jansson none above INT64_MAX. */
static json_t *json_of_scalar(struct value_type type, const void *scalar)
{
    if (type.class == VALUE_SIGNED)
        return json_integer((json_int_t)value_as_integer(type, scalar));
    if (type.class == VALUE_UNSIGNED)
        return json_of_count(value_as_integer(type, scalar));

    double value = value_as_double(type, scalar);
    return isfinite(value) ? json_real(value) : json_sprintf("%g", value);
}

static json_t *json_of_buffer(const struct launch_arg *arg)
{
    json_t *array = json_array();
    for (size_t i = 0; i < scalar_count(arg); i++)
        json_append(array, json_of_scalar(arg->type, arg->bytes.data + value_offset(arg->type, i)));
    return array;
}

static void print_results(const struct launch *launch, struct launch_arg *args,
                          const char **save_paths, struct span printed)
{
    json_t *buffers = launch->json ? json_object() : NULL;
    for (size_t i = 0; i < launch->request.arg_count; i++) {
        bool shown = is_output(&args[i]) && !launch->quiet;
        if (save_paths[i])
            file_write(save_paths[i], buffer_span(&args[i].bytes));
        else if (shown && buffers)
            json_put(buffers, show_text(args[i].declared->name), json_of_buffer(&args[i]));
        else if (shown)
            print_buffer(&args[i]);
        buffer_free(&args[i].bytes);
    }
    if (buffers)
        json_print(json_pack("{so so}", "printf", json_of_span(printed), "buffers", buffers));
}

static void launch_kernel(struct launch *launch, jitc_device *device, const jitc_result *result)
{
    CLEANUP(jitc_module_freep) jitc_module *module = NULL;
    check(jitc_module_load(device, result, &module));

    jitc_launch_request *request = &launch->request;
    const jitc_kernel *kernel = choose_kernel(request->kernel, module, jitc_result_program(result));
    struct launch_arg *args = launch_args_parse(kernel, launch->args, request->arg_count);
    const char **save_paths = parse_saves(launch, kernel, args);

    CLEANUP(freep) char *printed = NULL;
    size_t printed_size = 0;
    uint32_t dropped = 0;
    request->kernel = kernel->symbol;
    request->printf_output = ctl_need(open_memstream(&printed, &printed_size));
    request->printf_dropped = &dropped;
    int r = execute(device, module, request, args);
    fclose(request->printf_output);

    if (!launch->json && isatty(STDOUT_FILENO))
        ctl_print(stdout, span_of(printed, printed_size));
    else if (!launch->json)
        fwrite(printed, 1, printed_size, stdout);
    if (dropped > 0)
        ctl_warn("the printf buffer was full: %s lost",
                 show_plural(dropped, "call was", "calls were"));
    check(r);
    print_results(launch, args, save_paths, span_of(printed, printed_size));
}

static int run(int argc, char **argv)
{
    struct launch launch = { .source.request.target = "host" };
    char **build_options = ctl_parse(&argp, argc, argv, &launch);
    parse_range(&launch);
    CLEANUP(jitc_device_closep) jitc_device *device = open_device(&launch);

    bool rejected;
    CLEANUP(jitc_result_freep)
    jitc_result *result =
        request_compile(request_finish(&launch.source, build_options), NULL, NULL, &rejected);
    ctl_print(stderr, span_of_string(jitc_result_log(result)));
    if (rejected)
        return EXIT_REJECTED;

    launch_kernel(&launch, device, result);
    return EXIT_DONE;
}

const struct command launch_command = { "launch", "Run a kernel and print its results", run };
