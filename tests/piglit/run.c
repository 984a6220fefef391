/* Runs piglit's OpenCL execute tests through jitc, against the values that they expect.
 *
 * Every case of the files in the corpus's opencl.tsv counts, but for those that need OpenCL 2.0 or
 * one vendor's chips. A case that cannot be built or launched has failed, unless it needs what
 * HIP's launches lack. */
#include <argp.h>
#include <err.h>
#include <libgen.h>
#include <spawn.h>
#include <sys/wait.h>
#include <utlist.h>

#include "proto/limits.h"
#include "tests/piglit/check.h"

/* Compiled together, so that the daemon can use all its workers. */
#define BATCH_SIZE 32

struct test_file {
    const char *name;
    struct test_config config;
    jitc_request request;
    bool asks_dimensions;
};

struct runner {
    const char *corpus;
    const char *match;
    const char *filter;
    const char *options;
    unsigned long every;
    enum jitc_device_kind kind;
    uint32_t output;

    jitc_client *client;
    jitc_device *device;
    struct arena arena; /* of the batch */
    struct test_file batch[BATCH_SIZE];
    size_t batch_size;
    size_t passed, failed, refused, left_out;
};

static const char *read_file(struct arena *arena, const char *path, size_t *ret_size)
{
    CLEANUP(buffer_free) struct buffer contents = { 0 };
    if (buffer_read_file(&contents, path, LIMIT_SOURCE_BYTES) < 0)
        return NULL;
    if (ret_size)
        *ret_size = contents.size;
    return arena_copy(arena, buffer_string(&contents), contents.size);
}

static void open_device(struct runner *runner)
{
    jitc_device_close(runner->device);
    if (jitc_device_open(runner->kind, &runner->device) < 0)
        errx(EXIT_FAILURE, "%s", jitc_launch_error());
}

static void report(struct runner *runner, int code, const struct test_file *file,
                   const struct test_case *test, const char *why)
{
    const char *error = strstr(why, "error:");
    why = error ? error : why;
    printf("%s\t%s\t%s\t%.*s\n", code == -ENOTSUP ? "REFUSED" : "FAIL", file->name,
           test->name ? test->name : "", (int)strcspn(why, "\n"), why);
    ++*(code == -ENOTSUP ? &runner->refused : &runner->failed);
}

static void run_file(struct runner *runner, const struct test_file *file, jitc_result *result,
                     int code)
{
    jitc_module *module = NULL;
    struct test_case *test;
    DL_FOREACH (file->config.cases, test) {
        if (code < 0) {
            report(runner, code, file, test,
                   result ? jitc_result_log(result) : jitc_strerror(code));
            continue;
        }
        if (runner->kind == JITC_DEVICE_HIP && file->asks_dimensions && test->dimensions != 3) {
            report(runner, -ENOTSUP, file, test, "on HIP, get_work_dim() is always 3");
            continue;
        }

        CLEANUP(buffer_free) struct buffer why = { 0 };
        int r = module ? 0 : jitc_module_load(runner->device, result, &module);
        if (r == 0)
            r = check_case(runner->device, module, test, &why);
        if (r == 0)
            runner->passed++;
        else
            report(runner, r, file, test, why.size ? why.data : jitc_launch_error());

        if (r == -EFAULT) {
            jitc_module_free(MOVE(module));
            open_device(runner);
        }
    }
    jitc_module_free(module);
}

static void run_batch(struct runner *runner)
{
    const jitc_request *requests[BATCH_SIZE];
    jitc_result *results[BATCH_SIZE];
    int codes[BATCH_SIZE];
    for (size_t i = 0; i < runner->batch_size; i++)
        requests[i] = &runner->batch[i].request;

    jitc_compile_batch(runner->client, requests, runner->batch_size, results, codes);
    for (size_t i = 0; i < runner->batch_size; i++) {
        run_file(runner, &runner->batch[i], results[i], codes[i]);
        jitc_result_free(results[i]);
    }
    runner->batch_size = 0;
    arena_free(&runner->arena);
    runner->arena = (struct arena){ 0 };
}

/* A failure leaves an empty source, which the compiler then rejects. */
static void apply_filter(struct runner *runner, jitc_request *request)
{
    char output[] = P_tmpdir "/piglit-XXXXXX.spv";
    CLEANUP(closep) int fd = mkstemps(output, strlen(".spv"));
    char *options = arena_strdup(&runner->arena, request->options);
    const char **argv = ARENA_NEW(&runner->arena, const char *, strlen(options) + 4);
    size_t count = 0;
    argv[count++] = runner->filter;
    argv[count++] = request->name;
    argv[count++] = output;
    for (char *rest, *word = strtok_r(options, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        argv[count++] = word;

    pid_t child;
    if (fd < 0 || (errno = posix_spawnp(&child, argv[0], NULL, NULL, (char **)argv, environ)) != 0)
        err(EXIT_FAILURE, "cannot run %s", runner->filter);
    waitpid(child, NULL, 0);

    request->source_size = 0;
    request->source = read_file(&runner->arena, output, &request->source_size);
    request->language = JITC_LANGUAGE_SPIRV;
    request->options = "";
    unlink(output);
}

/* Only the kernels that need it get --global-offset, so the others test the default convention. */
static bool needs_range(const struct test_file *file)
{
    struct test_case *test;
    DL_FOREACH (file->config.cases, test)
        if (test->global_offset[0] | test->global_offset[1] | test->global_offset[2])
            return true;
    return file->asks_dimensions;
}

static void add_file(struct runner *runner, const char *name, const char *path, const char *options)
{
    struct arena *arena = &runner->arena;
    struct test_file *file = &runner->batch[runner->batch_size];
    file->name = arena_strdup(arena, name);
    file->request = JITC_REQUEST(.name = arena_strdup(arena, path),
                                 .options = arena_strdup(arena, options), .output = runner->output,
                                 .target = arena_strdup(arena, jitc_device_target(runner->device)));
    const char *source = read_file(arena, path, &file->request.source_size);
    if (!source)
        errx(EXIT_FAILURE, "cannot read %s", path);
    file->request.source = source;
    file->asks_dimensions = strstr(source, "get_work_dim");

    const char *folder = dirname(arena_strdup(arena, path));
    const char *config = read_file(
        arena, arena_printf(arena, "%s%s.program_test", folder, strrchr(name, '/')), NULL);
    file->config = config_parse(arena, config ? config : source);
    if (file->config.needs_opencl_2 || file->config.names_devices) {
        for (const struct test_case *test = file->config.cases; test; test = test->next)
            runner->left_out++;
        return;
    }

    if (runner->filter)
        apply_filter(runner, &file->request);
    bool offsets = runner->kind == JITC_DEVICE_CUDA && needs_range(file);
    file->request.options = arena_printf(arena, "%s %s %s", file->request.options, runner->options,
                                         offsets ? "--global-offset" : "");
    if (++runner->batch_size == BATCH_SIZE)
        run_batch(runner);
}

static void run_manifest(struct runner *runner)
{
    CLEANUP(buffer_free) struct buffer manifest = { 0 };
    if (chdir(runner->corpus) < 0 || buffer_read_file(&manifest, "opencl.tsv", MIB) < 0)
        errx(EXIT_FAILURE, "%s has no opencl.tsv; scripts/fetch-corpus makes it", runner->corpus);

    unsigned long rows = 0;
    for (char *rest = manifest.data, *row; (row = strsep(&rest, "\n"));) {
        const char *name = strsep(&row, "\t");
        const char *path = strsep(&row, "\t");
        if (row && string_after(name, "piglit/") && !string_after(name, "piglit/build/") &&
            strstr(name, runner->match) && rows++ % runner->every == 0)
            add_file(runner, name, path, row);
    }
    run_batch(runner);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct runner *runner = state->input;
    switch (key) {
    case 'c':
        runner->kind = JITC_DEVICE_CUDA;
        return 0;
    case 'a':
        runner->kind = JITC_DEVICE_HIP;
        return 0;
    case 'p':
        runner->output = JITC_OUTPUT_ASSEMBLY;
        return 0;
    case 'm':
        runner->match = value;
        return 0;
    case 'o':
        runner->options = value;
        return 0;
    case 'f':
        runner->filter = value;
        return 0;
    case 'e':
        return (runner->every = strtoul(value, NULL, 10)) ? 0 : EINVAL;
    case ARGP_KEY_ARG:
        runner->corpus = value;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_usage(state);
        return EINVAL;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

int main(int argc, char **argv)
{
    static const struct argp_option options[] = {
        { "cuda", 'c', NULL, 0, "Run on an NVIDIA GPU instead of the host", 0 },
        { "hip", 'a', NULL, 0, "Run on an AMD GPU, and print REFUSED for what HIP cannot launch",
          0 },
        { "ptx", 'p', NULL, 0, "With --cuda, give the driver PTX instead of cubins", 0 },
        { "match", 'm', "TEXT", 0, "Only the files whose name contains TEXT", 0 },
        { "every", 'e', "N", 0, "Only every Nth of those", 0 },
        { "options", 'o', "OPTIONS", 0, "More build options", 0 },
        { "filter", 'f', "COMMAND", 0,
          "Compile the SPIR-V that `COMMAND SOURCE OUTPUT OPTION...` makes, run in CORPUS", 0 },
        { 0 },
    };
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "CORPUS",
        .doc = "Prints FAIL, the file, the case and the reason for each case that fails, between "
               "tabs, and then the totals. Exits with 0 if it could run.",
    };
    static struct runner runner = { .match = "", .options = "", .every = 1 };
    if (argp_parse(&argp, argc, argv, 0, NULL, &runner) != 0)
        return EXIT_FAILURE;

    if (jitc_open(NULL, &runner.client) < 0)
        errx(EXIT_FAILURE, "%s", jitc_last_error());
    jitc_launch_catch_faults();
    open_device(&runner);
    run_manifest(&runner);

    size_t total = runner.passed + runner.failed;
    printf("%zu of %zu cases passed on %s (%.2f%%); %zu more need OpenCL 2.0 or one vendor's chips",
           runner.passed, total, jitc_device_name(runner.device),
           total ? 100.0 * (double)runner.passed / (double)total : 0, runner.left_out);
    if (runner.refused > 0)
        printf(", and HIP cannot launch %zu", runner.refused);
    putchar('\n');
    jitc_device_close(runner.device);
    jitc_close(runner.client);
    return EXIT_SUCCESS;
}
