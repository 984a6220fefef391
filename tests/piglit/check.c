#include "tests/piglit/check.h"

#include <math.h>
#include <sys/param.h>

/* In output buffers, so that a value that was never written is not taken for a zero. */
#define UNWRITTEN 0xcd

/* A float's place in the order of its type's values, so that neighbours are 1 apart. */
static int64_t rank_of(struct value_type type, const void *value)
{
    uint64_t bits = value_as_integer(type, value);
    uint64_t sign = UINT64_C(1) << (8 * type.scalar_size - 1);
    return bits & sign ? -(int64_t)(bits & ~sign) : (int64_t)bits;
}

static double distance(int64_t a, int64_t b)
{
    return (double)(a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a);
}

/* piglit's own tester takes "2 ulp" for an absolute error of 2. Here an ulp is an ulp. */
static bool is_close(const struct test_values *expected, const void *want, const void *got)
{
    struct value_type type = expected->type;
    if (type.class != VALUE_FLOAT)
        return distance((int64_t)value_as_integer(type, want),
                        (int64_t)value_as_integer(type, got)) <= expected->tolerance;

    double a = value_as_double(type, want), b = value_as_double(type, got);
    if (!isfinite(a) || !isfinite(b))
        return a == b || (isnan(a) && isnan(b));
    return (expected->in_ulps ? distance(rank_of(type, want), rank_of(type, got)) : fabs(a - b)) <=
           expected->tolerance;
}

static int compare(const jitc_buffer *buffer, const struct test_values *expected, size_t index,
                   struct buffer *why)
{
    CLEANUP(freep) char *actual = malloc(expected->size);
    int r = jitc_buffer_read(buffer, 0, actual, expected->size);
    for (size_t i = 0; r == 0 && i < expected->count; i++) {
        size_t offset = value_offset(expected->type, i);
        if (is_close(expected, expected->data + offset, actual + offset))
            continue;

        buffer_printf(why, "argument %zu[%zu] is ", index, i);
        value_print(expected->type, actual + offset, why);
        buffer_add_string(why, ", not ");
        value_print(expected->type, expected->data + offset, why);
        r = -ERANGE;
    }
    return r;
}

static int make_argument(jitc_device *device, const struct test_values *in,
                         const struct test_values *out, bool is_local, jitc_launch_arg *arg)
{
    if (!out->given && !(in->is_buffer && in->data)) {
        *arg = (jitc_launch_arg){ .data = in->data, .size = in->data || is_local ? in->size : 0 };
        return 0;
    }

    size_t size = MAX(in->size, out->size);
    CLEANUP(freep) char *contents = malloc(size);
    memset(contents, UNWRITTEN, size);
    if (in->data)
        memcpy(contents, in->data, in->size);
    return jitc_buffer_new(device, contents, size, (jitc_buffer **)&arg->buffer);
}

static int launch(jitc_module *module, const struct test_case *test, const jitc_launch_arg *args)
{
    jitc_launch_request request = { .kernel = test->kernel,
                                    .args = args,
                                    .arg_count = test->arg_count,
                                    .dimensions = test->dimensions };
    for (size_t i = 0; i < 3; i++) {
        request.global_size[i] = test->global_size[i];
        request.global_offset[i] = test->global_offset[i];
        request.local_size[i] = (uint32_t)test->local_size[i];
    }
    return jitc_launch(module, &request);
}

int check_case(jitc_device *device, jitc_module *module, const struct test_case *test,
               struct buffer *why)
{
    const jitc_kernel *kernel = test->kernel ? jitc_module_kernel(module, test->kernel) : NULL;
    if (test->problem || !kernel) {
        buffer_add_string(why, test->problem ? test->problem : "no such kernel");
        return -EINVAL;
    }

    int r = 0;
    jitc_launch_arg args[MAX_ARGS] = { 0 };
    for (size_t i = 0; r == 0 && i < test->arg_count; i++) {
        bool is_local = i < kernel->arg_count && kernel->args[i]->kind == JITC_ARG_LOCAL;
        r = make_argument(device, &test->in[i], &test->out[i], is_local, &args[i]);
    }
    if (r == 0)
        r = launch(module, test, args);
    for (size_t i = 0; r == 0 && i < test->arg_count; i++)
        if (test->out[i].data)
            r = compare(args[i].buffer, &test->out[i], i, why);

    if (r < 0 && why->size == 0)
        buffer_add_string(why, jitc_launch_error());
    for (size_t i = 0; i < test->arg_count; i++)
        jitc_buffer_free((jitc_buffer *)args[i].buffer);
    return r;
}
