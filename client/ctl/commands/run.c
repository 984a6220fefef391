/* jitcctl run and jitcctl env: unmodified programs through the cache. */
#include "client/ctl/ctl.h"
#include "client/ctl/keep/keep.h"
#include "client/ctl/modules.h"
#include "client/ctl/process/child.h"
#include "client/ctl/process/helpers.h"
#include "client/ctl/remote.h"
#include "client/ctl/summary.h"
#include "client/dropin/core/settings.h"
#include "client/lib/client.h"
#include "proto/base/digest.h"
#include "proto/wire/socket.h"

enum {
    OPTION_COMPILER = OPTION_FIRST,
    OPTION_KEEP_DIR,
    OPTION_SOCKET,
    OPTION_SUMMARY,
    OPTION_WAIT
};

struct run {
    const char *compiler;
    const char *socket;
    bool summary;
    bool wait;
    struct keep keep;
    char **command;
};

static error_t parse_setting(int key, char *value, struct argp_state *state)
{
    static const char *const compilers[] = { "driver", "jitc", NULL };
    struct run *run = state->input;
    switch (key) {
    case OPTION_COMPILER:
        run->compiler = compilers[ctl_parse_choice("--compiler", value, compilers)];
        return 0;
    case OPTION_SOCKET:
        run->socket = value;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option setting_options[] = {
    { "compiler", OPTION_COMPILER, "WHO", 0,
      "Who compiles for OpenCL, NVRTC and hiprtc: driver (the default), or jitc", 0 },
    { "socket", OPTION_SOCKET, "PATH", 0, "The daemon's socket, in place of JITC_SOCKET", 0 },
    { 0 },
};

static error_t parse_run(int key, char *value, struct argp_state *state)
{
    struct run *run = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = run;
        return 0;
    case OPTION_KEEP_DIR:
        keep_add(&run->keep, value);
        return 0;
    case OPTION_SUMMARY:
        run->summary = true;
        return 0;
    case OPTION_WAIT:
        run->wait = true;
        return 0;
    case ARGP_KEY_ARGS:
        run->command = state->argv + state->next;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name a command to run");
        return EINVAL;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp run_argp = {
    .options =
        (const struct argp_option[]){
            { "keep-dir", OPTION_KEEP_DIR, "DIR", 0,
              "Fill DIR from the cache if it is empty, and store it again; may be repeated", 0 },
            { "summary", OPTION_SUMMARY, NULL, 0,
              "Afterwards, print the hits, the misses and the time saved to standard error", 0 },
            { "wait", OPTION_WAIT, NULL, 0,
              "Afterwards, wait until the program's builds are stored, as a container has to", 0 },
            { 0 },
        },
    .parser = parse_run,
    .args_doc = "-- COMMAND [ARGUMENT...]",
    .doc = "Run a program, and all that it starts, with its GPU code cached: that of PyTorch, "
           "Triton, JAX, OpenCL, Vulkan and the vendors' run-time compilers. With a remote, it "
           "then waits for the uploads. The exit status is the program's.",
    .children =
        (const struct argp_child[]){
            { .argp = &(const struct argp){ .options = setting_options, .parser = parse_setting } },
            { .argp = &remote_timeout_argp },
            { 0 },
        },
};

static const struct argp env_argp = {
    .options = setting_options,
    .parser = parse_setting,
    .doc = "Print the settings of 'jitcctl run' as shell commands, for a job script:\n\n"
           "  eval \"$(jitcctl env)\"",
};

/* LD_PRELOAD has no way to quote a space, so such a path is replaced by a link in the user's
 * folder. */
static const char *preload_entry(void)
{
    const char *path = module_path(PRELOAD_FILE);
    if (!strchr(path, ' '))
        return path;

    char socket[PATH_MAX], folder[PATH_MAX];
    socket_user_path(socket);
    path_folder(socket, folder);
    struct digest digest = digest_of(path, strlen(path));
    const char *link = ctl_format("%s/%.16s-" PRELOAD_FILE, folder, digest_format(&digest).text);
    if (socket_check_user_folder(socket, true) < 0 || (symlink(path, link) < 0 && errno != EEXIST))
        ctl_fail(EXIT_SERVICE, "cannot preload a path with a space, or link to it in %s", folder);
    return link;
}

/* The items of the list in @variable that do not end in @ours, each with a colon before it. */
static const char *others_in(const char *variable, const char *separators, const char *ours)
{
    const char *list = "";
    CLEANUP(freep) char *present = ctl_need(strdup(getenv(variable) ?: ""));
    for (char *rest = present, *item; (item = strsep(&rest, separators));)
        if (*item && !string_equal(strstr(item, ours) ?: "", ours))
            list = ctl_format("%s:%s", list, item);
    return list;
}

/* The list in @variable with @item at its end. */
static const char *ending_in(const char *variable, const char *separators, const char *ours,
                             const char *item)
{
    return ctl_format("%s:%s", others_in(variable, separators, ours), item) + 1;
}

/* Paths in the environment must be absolute, because the program may change its directory. */
static const char *absolute(const char *path)
{
    CLEANUP(freep) char *directory = *path == '/' ? NULL : getcwd(NULL, 0);
    return directory ? ctl_format("%s/%s", directory, path) : path;
}

/* The layer is an implicit one, which leaves the user's lists of layers alone. */
static void apply_vulkan_settings(void (*apply)(const char *, const char *))
{
    char modules[PATH_MAX];
    path_folder(module_path(DROPINS_FILE), modules);
    const char *others = others_in("XDG_CONFIG_DIRS", ":", VULKAN_FOLDER);
    apply("XDG_CONFIG_DIRS", ctl_format("%s:%s%s", *others ? others + 1 : "/etc/xdg", modules,
                                        strrchr(VULKAN_FOLDER, '/')));
    if (string_is_empty(getenv(VULKAN_VARIABLE)))
        apply(VULKAN_VARIABLE, "1");
}

static void apply_settings(const struct run *run, void (*apply)(const char *, const char *))
{
    /* The first layer is nearest to the driver. The last preloaded library is nearest to the C
     * library, and lets an allocator or a sanitizer's runtime stay first. */
    const char *layers = ctl_format("%s%s", module_path(DROPINS_FILE),
                                    others_in("OPENCL_LAYERS", ":", DROPINS_FILE));
    const char *module = preload_entry();
    const char *python = module_path("python");
    const char *socket = run->socket ?: getenv("JITC_SOCKET");
    apply("OPENCL_LAYERS", layers);
    apply("LD_PRELOAD", ending_in("LD_PRELOAD", ": ", PRELOAD_FILE, module));
    apply(PRELOAD_VARIABLE, module);
    apply("ASAN_OPTIONS", ending_in("ASAN_OPTIONS", ":", ASAN_SETTING, ASAN_SETTING));
    apply("PYTHONPATH", ctl_format("%s%s", python, others_in("PYTHONPATH", ":", PYTHON_ENDING)));
    apply(PYTHON_VARIABLE, python);
    apply_vulkan_settings(apply);
    if (run->compiler)
        apply(COMPILER_VARIABLE, run->compiler);
    if (!string_is_empty(socket))
        apply("JITC_SOCKET", absolute(socket));
}

static void set_variable(const char *name, const char *value)
{
    if (setenv(name, value, true) < 0)
        ctl_fail(EXIT_SERVICE, "cannot set %s: %s", name, strerror(errno));
}

static void print_variable(const char *name, const char *value)
{
    printf("export %s='", name);
    for (; *value; value++)
        *value == '\'' ? fputs("'\\''", stdout) : putchar(*value);
    puts("'");
}

/* A program goes by its command line, but may lie in another folder on each machine. */
static struct digest name_program(char **command)
{
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_string(&hasher, basename(*command));
    while (*++command)
        hasher_add_string(&hasher, *command);
    return hasher_finish(&hasher);
}

/* The daemon is started here, because the program would otherwise see it as its own child. */
static struct remote_description meet_daemon(char **command)
{
    unsetenv(PROGRAM_VARIABLE);
    jitc_client *client;
    if (ctl_connect(&client) < 0) {
        if (!client_is_disabled())
            ctl_warn("running without the cache: %s", jitc_last_error());
        return (struct remote_description){ 0 };
    }

    struct digest name = name_program(command);
    struct remote_description remote = remote_describe(client, &name);
    const char *mismatch = remote_mismatch(&remote);
    if (mismatch)
        ctl_warn("%s", mismatch);
    if (*remote.url)
        set_variable(PROGRAM_VARIABLE, digest_format(&name).text);
    return remote;
}

static void finish_uploads(const struct remote_description *at_start)
{
    if (remote_finish_uploads() && remote_describe(ctl_client(), NULL).pid != at_start->pid)
        ctl_warn("the daemon ended while the program ran; `jitcctl push` uploads what it left");
}

static void print_summary(const char *path, const char *outer_path, bool is_unfinished)
{
    if (*outer_path)
        summary_pass_on(path, outer_path);
    summary_print(path);
    unlink(path);
    if (is_unfinished)
        fputs("jitc: builds are being stored in the background; --wait waits for that\n", stderr);
}

static int run_program(int argc, char **argv)
{
    struct run run = { 0 };
    argp_parse(&run_argp, argc, argv, ARGP_IN_ORDER, NULL, &run);
    apply_settings(&run, set_variable);
    bool may_wait = remote_timeout_us() > 0;
    const char *path = run.summary ? summary_create() : NULL;
    const char *outer_path = ctl_format("%s", getenv(SUMMARY_VARIABLE) ?: "");
    if (path)
        set_variable(SUMMARY_VARIABLE, absolute(path));
    struct remote_description remote = meet_daemon(run.command);
    bool awaits_uploads = remote.takes_uploads && may_wait;
    if (!path && !run.wait && !awaits_uploads && run.keep.directories.count == 0)
        child_become(run.command);

    helpers_start_group();
    keep_start(&run.keep, run.command);
    int status = child_supervise(run.command);
    if (awaits_uploads && !run.wait)
        remote_start_deadline();
    keep_finish(&run.keep, status);

    if (run.wait || awaits_uploads) {
        child_end_when_told(status);
        if (!helpers_wait(run.wait ? NO_DEADLINE : remote_start_deadline()))
            ctl_warn("builds were still being stored at the deadline for uploads");
    }
    if (path)
        print_summary(path, outer_path, !run.wait && helpers_exist());
    if (awaits_uploads)
        finish_uploads(&remote);
    return child_end_like(status);
}

static int print_settings(int argc, char **argv)
{
    struct run run = { 0 };
    argp_parse(&env_argp, argc, argv, 0, NULL, &run);
    apply_settings(&run, print_variable);
    return EXIT_DONE;
}

const struct command run_command = { "run", "Run an unmodified program through the cache",
                                     run_program };
const struct command env_command = { "env", "Print the settings of 'run', for a job script",
                                     print_settings };
