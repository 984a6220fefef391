/* A compile's request, as a client sent it or the store kept it. */
#pragma once

#include "daemon/user.h"
#include "proto/format/request.h"

struct input {
    unsigned references;
    struct user *user;
    size_t held_bytes;
    struct arena arena;
    struct span encoded;
    jitc_request request;
};

/* Copies and checks @encoded. On failure *ret_problem is a constant text. */
int input_new(struct user *user, struct span encoded, struct input **ret_input,
              const char **ret_problem);
struct input *input_ref(struct input *input);
void input_unref(struct input *input);
DEFINE_CLEANUP(struct input *, input_unref)

/* A source that may not read files is one that its driver does not trust. Since it might take over
 * the compiler, it shares neither workers nor cached kernels with trusted sources. */
static inline bool input_is_untrusted(const struct input *input)
{
    return input->request.flags & JITC_NO_FILESYSTEM;
}
