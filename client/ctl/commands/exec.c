/* jitcctl exec: a shader compiler's command through the cache. */
#include "client/ctl/ctl.h"
#include "client/ctl/modules.h"
#include "client/ctl/process/child.h"
#include "client/dropin/exec/launcher.h"
#include "client/dropin/exec/program.h"
#include "client/dropin/exec/report.h"
#include "client/lib/client.h"

enum { OPTION_SOCKET = OPTION_FIRST };

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    switch (key) {
    case OPTION_SOCKET:
        return setenv("JITC_SOCKET", value, true) < 0 ? errno : 0;
    case ARGP_KEY_ARGS:
        *(char ***)state->input = state->argv + state->next;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name a compiler to run");
        return EINVAL;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .options =
        (const struct argp_option[]){
            { "socket", OPTION_SOCKET, "PATH", 0, "The daemon's socket, in place of JITC_SOCKET",
              0 },
            { 0 },
        },
    .parser = parse_option,
    .args_doc = "COMPILER [ARGUMENT...]",
    .doc = "Run glslc, glslangValidator or spirv-opt, or fetch its files and messages from the "
           "cache. Any other command is just run. The exit status is the compiler's. A link to "
           "jitcctl that has the compiler's name does the same.\v"
           "Example:\n  jitcctl exec glslc -O blur.comp -o blur.spv",
};

bool exec_knows(const char *name)
{
    return tool_named(name);
}

int exec_compiler(char **command)
{
    const struct tool *tool = tool_named(command[0]);
    if (!tool)
        child_become(command);

    bool is_usual;
    const char *path = program_find(command[0], &ctl_arena, &is_usual);
    if (!path) {
        ctl_warn("cannot run '%s': it is not in PATH", basename(command[0]));
        return EXIT_NOT_FOUND;
    }

    /* The name is kept if it can be, since compilers print it. */
    if (!is_usual)
        command[0] = (char *)path;
    int status =
        client_is_disabled() ? -1 : launcher_run(tool, path, command, module_find(OBSERVER_FILE));
    if (status >= 0)
        return child_end_like(status);
    program_exclude(path);
    child_become(command);
}

static int run(int argc, char **argv)
{
    char **command = NULL;
    argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, (void *)&command);
    return exec_compiler(command);
}

const struct command exec_command = { "exec", "Run a shader compiler through the cache", run };
