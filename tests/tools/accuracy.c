/* accuracy TARGET: holds OpenCL C's math functions, in float and double, to the error that the
 * standard allows, over seeded values of every size. piglit tries only a few floats. */
#include "client/include/jitc-launch.h"
#include "client/launch/values.h"
#include "tests/support/harness.h"

#include <float.h>
#include <math.h>

#define COUNT 2048

static long double powr_of(long double x, long double y)
{
    bool undefined =
        x < 0 || isnan(x) || isnan(y) || (x == 1 && isinf(y)) || (y == 0 && (x == 0 || isinf(x)));
    return undefined ? NAN : powl(fabsl(x), y);
}

#define UNARY(name, ulps) { #name "(x)", ulps, name##l, NULL }
#define BINARY(name, ulps) { #name "(x, y)", ulps, NULL, name##l }

static const struct function {
    const char *call;
    double ulps;
    long double (*unary)(long double);
    long double (*binary)(long double, long double);
} functions[] = {
    UNARY(acos, 4),  UNARY(acosh, 4),   UNARY(asin, 4),       UNARY(asinh, 4),
    UNARY(atan, 5),  UNARY(atanh, 5),   UNARY(cbrt, 2),       UNARY(ceil, 0),
    UNARY(cos, 4),   UNARY(cosh, 4),    UNARY(erf, 16),       UNARY(erfc, 16),
    UNARY(exp, 3),   UNARY(exp2, 3),    UNARY(exp10, 3),      UNARY(expm1, 3),
    UNARY(floor, 0), UNARY(log, 3),     UNARY(log2, 3),       UNARY(log10, 3),
    UNARY(log1p, 2), UNARY(logb, 0),    UNARY(rint, 0),       UNARY(round, 0),
    UNARY(sin, 4),   UNARY(sinh, 4),    UNARY(sqrt, 3),       UNARY(tan, 5),
    UNARY(tanh, 5),  UNARY(tgamma, 16), UNARY(trunc, 0),      BINARY(atan2, 6),
    BINARY(fdim, 1), BINARY(fmod, 0),   BINARY(hypot, 4),     BINARY(pow, 16),
    BINARY(fmax, 0), BINARY(fmin, 0),   BINARY(remainder, 0), { "powr(x, y)", 16, NULL, powr_of },
};

static const struct precision {
    const char *name;
    struct value_type type;
    int digits, max_exponent;
    double may_flush_below; /* denormal floats are optional */
} precisions[] = {
    { "float", { VALUE_FLOAT, sizeof(float), 1 }, FLT_MANT_DIG, FLT_MAX_EXP, FLT_MIN },
    { "double", { VALUE_FLOAT, sizeof(double), 1 }, DBL_MANT_DIG, DBL_MAX_EXP, 0 },
};

static double random_value(uint64_t *seed, int max_exponent)
{
    static const double special[] = { 0, 0.5, 1, 2, 3, INFINITY, NAN };
    double fraction =
        ldexp(random_below(seed, 1 << 26), -26) + ldexp(random_below(seed, 1 << 26), -52);
    double values[] = {
        special[random_below(seed, COUNT_OF(special))],
        fraction,
        40 * fraction,
        200 * fraction,
        ldexp(1 + fraction, (int)random_below(seed, 42) - 30),
        ldexp(1 + fraction, (int)random_below(seed, 2 * max_exponent + 20) - max_exponent - 21),
    };
    double value = values[random_below(seed, COUNT_OF(values))];
    return random_below(seed, 2) ? value : -value;
}

static bool is_accurate(const struct precision *precision, double ulps, long double exact,
                        double got)
{
    double rounded = precision->type.scalar_size == sizeof(float) ? (float)exact : (double)exact;
    if (!isfinite(rounded) || !isfinite(got))
        return rounded == got || (isnan(rounded) && isnan(got));
    if (got == 0 && fabs(rounded) < precision->may_flush_below)
        return true;

    int least_exponent = 2 - precision->max_exponent;
    int exponent =
        rounded == 0 || ilogb(rounded) < least_exponent ? least_exponent : ilogb(rounded);
    return fabsl(got - exact) <= ulps * ldexpl(1, exponent + 1 - precision->digits);
}

static jitc_result *compile(jitc_client *client, const char *target, const char *type)
{
    CLEANUP(buffer_free) struct buffer source = { 0 };
    buffer_add_string(&source, "kernel void k(global T *p) { p += get_global_id(0) * ROW;"
                               "T x = p[0], y = p[1];");
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        buffer_printf(&source, "p[%zu] = %s;", 2 + i, functions[i].call);
    buffer_add_string(&source, "}");

    jitc_result *result;
    jitc_request request =
        JITC_REQUEST(.source = source.data, .source_size = source.size, .target = target,
                     .options = text_of("-DT=%s -DROW=%zu", type, 2 + COUNT_OF(functions)));
    CHECK(jitc_compile(client, &request, &result) == 0);
    return result;
}

static void run(jitc_device *device, const jitc_result *result, char *rows, size_t size)
{
    jitc_module *module;
    jitc_buffer *buffer;
    CHECK(jitc_module_load(device, result, &module) == 0);
    CHECK(jitc_buffer_new(device, rows, size, &buffer) == 0);
    CHECK(
        jitc_launch(module, &(jitc_launch_request){ .kernel = "k",
                                                    .args = &(jitc_launch_arg){ .buffer = buffer },
                                                    .arg_count = 1,
                                                    .global_size = { COUNT } }) == 0);
    CHECK(jitc_buffer_read(buffer, 0, rows, size) == 0);
    jitc_buffer_free(buffer);
    jitc_module_free(module);
}

/* A row has x, y, and then each function's result. */
static unsigned count_errors(const struct precision *precision, const char *row)
{
    struct value_type type = precision->type;
    double x = value_as_double(type, row), y = value_as_double(type, row + value_offset(type, 1));
    unsigned errors = 0;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        const struct function *function = &functions[i];
        long double exact = function->unary ? function->unary(x) : function->binary(x, y);
        double got = value_as_double(type, row + value_offset(type, 2 + i));
        if (!is_accurate(precision, function->ulps, exact, got)) {
            printf("%s %s is %a, not %La, for %a, %a\n", precision->name, function->call, got,
                   exact, x, y);
            errors++;
        }
    }
    return errors;
}

static unsigned check(jitc_client *client, jitc_device *device, const struct precision *precision)
{
    size_t row_size = value_offset(precision->type, 2 + COUNT_OF(functions));
    CLEANUP(freep) char *rows = calloc(COUNT, row_size);
    uint64_t seed = 1;
    for (size_t i = 0; i < 2 * COUNT; i++)
        value_parse(precision->type, text_of("%a", random_value(&seed, precision->max_exponent)),
                    rows + i / 2 * row_size + value_offset(precision->type, i % 2));

    jitc_result *result = compile(client, jitc_device_target(device), precision->name);
    run(device, result, rows, COUNT * row_size);
    jitc_result_free(result);

    unsigned errors = 0;
    for (size_t i = 0; i < COUNT; i++)
        errors += count_errors(precision, rows + i * row_size);
    return errors;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    jitc_device *device;
    CHECK(jitc_device_open(jitc_device_kind_of(argv[1]), &device) == 0);
    jitc_client *client = open_client();

    unsigned errors = 0;
    for (size_t i = 0; i < COUNT_OF(precisions); i++)
        errors += check(client, device, &precisions[i]);
    jitc_close(client);
    jitc_device_close(device);
    return errors ? EXIT_FAILURE : EXIT_SUCCESS;
}
