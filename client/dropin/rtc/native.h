/* --compiler=jitc: jitc compiles the program, and the vendor's library only holds its handle. */
#pragma once

#include "client/dropin/rtc/program.h"

#define REASON_RELOCATABLE "jitc's relocatable code is not for the vendor's linker"

/* How a vendor's compile becomes a request, and its result the vendor's outputs. Options are
 * patterns for fnmatch() with FNM_EXTMATCH, without their dashes. */
struct rtc_native {
    enum jitc_language language;
    const char *default_name;

    /* Whether __FILE__ has the directory of the program's name. Includes are then looked for there,
     * unless the program has this option. */
    bool keeps_directory;
    const char *no_search_option;

    bool prefers_headers;    /* an in-memory header comes before a file beside its includer */
    const char *idle_option; /* one that is left out, since it means nothing to jitc; or NULL */
    const char *binary_getter;
    const char *assembly_getter; /* or NULL; if it is set, a binary ends in a NUL and that text */

    /* The options that ask for what jitc does not make. */
    const struct rtc_refusal {
        const char *option;
        const char *reason;
    } *refusals;

    /* Sets @request's target and output, and the options that go before the program's own. Returns
     * why it cannot, or NULL. */
    const char *(*aim)(const struct rtc_program *program, struct arena *arena,
                       jitc_request *request);
};

/* Gives @program the outputs of its last call, and reports the build. Returns false if jitc was not
 * asked to compile, or cannot, which it also reports. */
bool rtc_native_build(struct rtc_program *program);
