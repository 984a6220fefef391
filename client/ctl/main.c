/* jitcctl: finds the command and runs it. */
#include "client/ctl/ctl.h"
#include "client/ctl/print.h"
#include "client/ctl/process/init.h"

static const struct command *const commands[] = {
    &compile_command, &warm_command,      &launch_command,  &run_command,    &env_command,
    &wait_command,    &exec_command,      &stats_command,   &list_command,   &inspect_command,
    &explain_command, &reproduce_command, &purge_command,   &verify_command, &export_command,
    &import_command,  &push_command,      &targets_command, &doctor_command,
};

static void print_usage(FILE *stream)
{
    fputs("Usage: jitcctl COMMAND [OPTION...]\n"
          "Compile GPU code through the jitc cache, and look after that cache.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'jitcctl COMMAND --help' describes a command; --version shows the version.\n"
          "Exit status: 0 done, 1 source rejected, 2 wrong usage or option,\n"
          "3 the service failed or a limit was reached.\n",
          stream);
}

static int run_named(int argc, char **argv)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (string_equal(commands[i]->name, argv[0])) {
            static char name[32];
            snprintf(name, sizeof(name), "jitcctl %s", commands[i]->name);
            argv[0] = name;
            return commands[i]->run(argc, argv);
        }
    }
    ctl_fail(EXIT_USAGE, "'%s' is not a command; 'jitcctl --help' lists them", argv[0]);
}

static int dispatch(int argc, char **argv)
{
    if (argc > 0 && exec_knows(argv[0]))
        return exec_compiler(argv);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (string_equal(argv[1], "--version")) {
        puts("jitcctl " JITC_VERSION);
        return EXIT_DONE;
    }
    if (names_find((const char *const[]){ "help", "--help", "-h", "-?", NULL }, argv[1]) < 0)
        return run_named(argc - 1, argv + 1);
    if (argc > 2)
        return run_named(2, (char *[]){ argv[2], "--help", NULL });
    print_usage(stdout);
    return EXIT_DONE;
}

int main(int argc, char **argv)
{
    init_take_over();
    argp_err_exit_status = EXIT_USAGE;
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        ctl_fail(EXIT_SERVICE, "cannot write to standard output: %s", strerror(errno));
    ctl_finish();
    return status;
}
