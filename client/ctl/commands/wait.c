/* jitcctl wait: the end of a job script. */
#include "client/ctl/ctl.h"
#include "client/ctl/helpers.h"

static const struct argp wait_argp = {
    .doc =
        "Wait until the builds that your programs have done so far are stored. For PoCL, a helper "
        "does that in the background at idle priority; this has it finish at normal priority.",
};

static int wait_for_helpers(int argc, char **argv)
{
    argp_parse(&wait_argp, argc, argv, 0, NULL, NULL);
    helpers_wait();
    return EXIT_DONE;
}

const struct command wait_command = { "wait", "Wait until the builds of 'run' are stored",
                                      wait_for_helpers };
