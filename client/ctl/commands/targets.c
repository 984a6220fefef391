/* jitcctl targets: lists the daemon's back ends and their targets. */
#include "client/ctl/ctl.h"
#include "client/ctl/json.h"
#include "client/ctl/print.h"

static const struct argp argp = {
    .doc = "List the targets that the daemon compiles for, and where their builtins come from.",
    .children = CTL_CHILDREN({ .argp = &json_argp }),
};

static void print_tables(const struct toolchain *toolchain)
{
    struct table targets = TABLE("TARGET", "BACK END", ">WAVE", "BUILTINS");
    for (size_t i = 0; i < toolchain->target_count; i++) {
        const struct target_info *target = &toolchain->targets[i];
        TABLE_ROW(&targets, target->name, target->backend,
                  target->wave_size ? show_count(target->wave_size) : "", target->builtins);
    }
    table_print(&targets, false);

    struct table backends = TABLE("BACK END", "IDENTITY", "COMPILER");
    for (size_t i = 0; i < toolchain->backend_count; i++) {
        const struct backend_info *backend = &toolchain->backends[i];
        TABLE_ROW(&backends, backend->name, show_key(&backend->identity), backend->description);
        if (*backend->missing)
            TABLE_ROW(&backends, "", "", ctl_format("incomplete: %s", backend->missing));
    }
    table_print(&backends, true);
}

static int run(int argc, char **argv)
{
    bool json = false;
    ctl_parse(&argp, argc, argv, &json);

    struct toolchain toolchain = ctl_call(MESSAGE_GET_TOOLCHAIN, NULL).toolchain;
    if (json) {
        json_t *object = json_of_struct(&toolchain_schema, &toolchain);
        json_object_del(object, "files");
        json_print(object);
    } else {
        print_tables(&toolchain);
    }
    return EXIT_DONE;
}

const struct command targets_command = { "targets", "List the targets", run };
