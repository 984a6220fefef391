#include "daemon/jobs/input.h"

#include "daemon/loop.h"

int input_new(struct user *user, struct span encoded, struct input **ret_input,
              const char **ret_problem)
{
    CLEANUP(input_unrefp) struct input *input = NEW(struct input);
    input->references = 1;
    input->user = user;
    input->encoded = span_of(arena_copy(&input->arena, encoded.data, encoded.size), encoded.size);
    user_hold(user, &input->held_bytes, encoded.size);

    *ret_problem = "the request cannot be read";
    if (!input->encoded.data)
        return -ENOMEM;
    if (schema_decode(&request_schema, input->encoded, &input->arena, &input->request) < 0)
        return JITC_ERROR_PROTOCOL;
    int r = request_check(&input->request, ret_problem);
    if (r == 0)
        *ret_input = MOVE(input);
    return r;
}

struct input *input_ref(struct input *input)
{
    input->references++;
    return input;
}

void input_unref(struct input *input)
{
    if (!input || --input->references > 0)
        return;
    user_hold(input->user, &input->held_bytes, 0);
    arena_free(&input->arena);
    free(input);
}
