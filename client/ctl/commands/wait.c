/* jitcctl wait: the end of a job script. */
#include "client/ctl/process/helpers.h"
#include "client/ctl/remote.h"

static const struct argp wait_argp = {
    .doc = "Wait until the builds that your programs have done so far are stored, and uploaded if "
           "there is a remote. For PoCL, a helper stores them in the background at idle priority; "
           "this has it finish at normal priority. The exit status is 3 if uploads failed, or were "
           "not done in time.",
    .children = CTL_CHILDREN({ .argp = &remote_timeout_argp }),
};

static int wait_for_builds(int argc, char **argv)
{
    ctl_parse(&wait_argp, argc, argv, NULL);
    helpers_wait(NO_DEADLINE);
    return remote_finish_uploads() ? EXIT_DONE : EXIT_SERVICE;
}

const struct command wait_command = { "wait", "Wait until builds are stored and uploaded",
                                      wait_for_builds };
