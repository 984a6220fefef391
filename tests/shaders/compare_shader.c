/* compare-shader FILE [SETTING...]
 *
 * Runs a compute shader on seeded data twice, as jitc's code for the host and on lavapipe, and
 * compares every byte of every resource. Lines of FILE that begin with "// test:" hold more
 * settings.
 *
 *   cuda                     run a cubin instead, and compare it with NVIDIA's Vulkan driver
 *   groups=X[,Y[,Z]]         how many work-groups
 *   elements=N               the length of each runtime array (256)
 *   tolerance=T              for reals: relative, or absolute below 1 (1e-6)
 *   option=OPTION            a build option
 *   constant:ID=BITS         a specialization constant of 32 bits
 *   set:NAME=V,V...          the first values of a field or an image
 *   push=V,V...              the first values of the push constants
 *   expect:NAME=V,V...       what a field or an image must begin with afterwards
 *   image:NAME=FORMAT,W,H,D,LEVELS
 *   sampler:NAME=FILTER,MIPMAP_FILTER,ADDRESS_MODE[,COMPARE]       as Vulkan numbers them
 *   alone                    do not run Vulkan, which lacks a feature; something must be expected
 */
#include "proto/base/buffer.h"
#include "tests/shaders/data.h"
#include "tests/shaders/native.h"
#include "tests/shaders/vulkan.h"

#include <err.h>
#include <math.h>
#include <sys/param.h>

#define MAX_SETTINGS 256
#define MAX_REPORTS 8
#define DIRECTIVE "// test:"

static char *settings[MAX_SETTINGS];
static size_t setting_count;

static void add_setting(char *setting)
{
    if (setting_count == MAX_SETTINGS)
        errx(2, "there are too many settings");
    settings[setting_count++] = setting;
}

static void read_directives(const char *path)
{
    static struct buffer source;
    if (buffer_read_file(&source, path, GIB) < 0)
        errx(2, "%s cannot be read", path);

    for (char *rest = source.data, *line; (line = strsep(&rest, "\n"));)
        for (char *words = (char *)string_after(line, DIRECTIVE), *word;
             (word = strsep(&words, " "));)
            add_setting(word);
}

/* A copy of what follows @prefix and @name, less the "="; or NULL. */
static char *setting(const char *prefix, const char *name)
{
    for (size_t i = 0; i < setting_count; i++) {
        const char *rest = string_after(settings[i], prefix);
        rest = rest ? string_after(rest, name) : NULL;
        if (rest && (*rest == '=' || !*rest))
            return arena_strdup(&work_arena, rest + (*rest == '='));
    }
    return NULL;
}

static uint32_t next_count(char **list, uint32_t otherwise)
{
    const char *word = strsep(list, ",");
    return word ? (uint32_t)strtoul(word, NULL, 0) : otherwise;
}

static const char *read_work_settings(struct work *work)
{
    char *groups = setting("groups", "");
    const char *options = "";

    for (int i = 0; i < 3; i++)
        work->groups[i] = next_count(&groups, 1);
    for (size_t i = 0; i < setting_count; i++) {
        char *constant = (char *)string_after(settings[i], "constant:");
        if (constant && work->constant_count < MAX_CONSTANTS) {
            uint32_t id = (uint32_t)strtoul(constant, &constant, 10);
            work->constants[work->constant_count++] =
                (jitc_constant){ id, (uint32_t)strtol(constant + 1, NULL, 0) };
        }
        if (string_after(settings[i], "option="))
            options =
                arena_printf(&work_arena, "%s %s", options, string_after(settings[i], "option="));
    }
    return options;
}

static void set_up_image(struct resource *resource)
{
    char *words = setting("image:", resource->binding->name);
    const char *type = resource->binding->type;
    const char *usual = string_after(type, "ii") || string_after(type, "is") ? "r32i"
                        : *type == 'u'                                       ? "r32ui"
                                                                             : "rgba32f";
    const struct format *format = work_format(strsep(&words, ",") ?: usual);
    uint32_t size[3];

    for (int i = 0; i < 3; i++)
        size[i] = next_count(&words, i < 2 ? 8 : 1);
    resource_shape(resource, format, size, next_count(&words, 1));
}

static void set_up_sampler(struct resource *resource)
{
    char *words = setting("sampler:", resource->binding->name);
    jitc_sampler *sampler = &resource->descriptor.sampler;

    *sampler = (jitc_sampler){ .max_lod = VK_LOD_CLAMP_NONE, .border.f = { 1, 1, 1, 1 } };
    sampler->mag_filter = sampler->min_filter = next_count(&words, 0);
    sampler->mipmap_filter = next_count(&words, 0);
    memset(sampler->address_mode, (int)next_count(&words, 0), sizeof(sampler->address_mode));
    sampler->compare = next_count(&words, 0);
}

/* Walks the numbers, giving each the next value of the setting for its name. */
struct cursor {
    const char *prefix, *name;
    char *values;
};

static const char *next_value(struct cursor *cursor, const struct number *number)
{
    if (cursor->name != number->name) {
        cursor->name = number->name;
        cursor->values = setting(cursor->prefix, number->name);
    }
    return strsep(&cursor->values, ",");
}

static void fill(struct numbers numbers, uint8_t *data)
{
    struct cursor cursor = { .prefix = "set:" };

    numbers_randomize(numbers, data);
    for (const struct number *number = numbers.items; number < numbers.items + numbers.count;
         number++) {
        const char *value = next_value(&cursor, number);
        if (value)
            number_set(number, data, value);
    }
}

static void set_up_push_constants(struct work *work, struct numbers numbers)
{
    char *values = setting("push", "");

    if (numbers.size > sizeof(work->push))
        errx(EXIT_FAILURE, "the push constants are too large");
    fill(numbers, work->push);
    for (const struct number *number = numbers.items; number < numbers.items + numbers.count;
         number++) {
        if (values)
            number_set(number, work->push, strsep(&values, ","));
        if (number->kind == NUMBER_ADDRESS)
            work->address_offset = (int)number->offset;
    }
}

static struct numbers set_up_resource(const jitc_program *program, struct resource *resource)
{
    char *elements = setting("elements", "");
    struct numbers numbers = { 0 };

    set_up_sampler(resource);
    if (resource_is_block(resource)) {
        numbers = numbers_in_block(program, resource->binding->type, next_count(&elements, 256));
        resource->descriptor.size = numbers.size;
    } else if (!string_equal(resource->binding->kind, "sampler")) {
        set_up_image(resource);
        numbers = numbers_in_image(resource);
    }
    if (numbers.size > 0)
        fill(numbers, resource->data = ARENA_NEW(&work_arena, uint8_t, numbers.size));
    return numbers;
}

static void set_up(const jitc_program *program, struct work *work, struct numbers *numbers)
{
    const jitc_kernel *kernel = program->kernels[0];
    int last_arg = -1;

    for (size_t i = 0; i < kernel->binding_count; i++) {
        const jitc_binding *binding = kernel->bindings[i];
        if (string_equal(binding->kind, "push_constant")) {
            set_up_push_constants(work, numbers_in_block(program, binding->type, 0));
            continue;
        }
        /* The first of the variables that alias a binding says what it holds. */
        if (!binding->used || binding->arg == last_arg)
            continue;
        last_arg = binding->arg;
        for (uint32_t element = 0; element < binding->count && work->resource_count < MAX_RESOURCES;
             element++) {
            struct resource *resource = &work->resources[work->resource_count];
            *resource = (struct resource){ .binding = binding, .element = element };
            numbers[work->resource_count++] = set_up_resource(program, resource);
        }
    }
}

static struct work *copy_of(const struct work *work)
{
    struct work *copy = ARENA_NEW(&work_arena, struct work, 1);

    *copy = *work;
    for (struct resource *r = copy->resources; r < copy->resources + copy->resource_count; r++)
        if (r->data)
            r->data = (uint8_t *)arena_copy(&work_arena, r->data, r->descriptor.size);
    return copy;
}

static struct {
    size_t changed, expected, wrong;
} counts;

static bool is_close(const struct number *number, double a, double b)
{
    static double tolerance;
    if (!tolerance)
        tolerance = strtod(setting("tolerance", "") ?: "1e-6", NULL);

    /* Vulkan lets a conversion to a normalized integer round either way. */
    if (number->kind == NUMBER_NORMALIZED)
        return fabs(remainder(a - b, exp2(8 * number->size))) <= 1;
    if (number->kind != NUMBER_REAL || !isfinite(a) || !isfinite(b))
        return a == b || (isnan(a) && isnan(b));
    return fabs(a - b) <= tolerance * fmax(1, fabs(b));
}

static void report(const struct resource *resource, const struct number *number, double ours,
                   double theirs)
{
    if (counts.wrong++ < MAX_REPORTS)
        printf("%s, %s, byte %zu: %.10g, not %.10g\n", resource->binding->name, number->name,
               number->offset, ours, theirs);
}

static void check_expected(const struct resource *resource, struct numbers numbers)
{
    struct cursor cursor = { .prefix = "expect:" };

    for (const struct number *number = numbers.items; number < numbers.items + numbers.count;
         number++) {
        const char *value = next_value(&cursor, number);
        counts.expected += value != NULL;
        if (value && !is_close(number, number_get(number, resource->data), strtod(value, NULL)))
            report(resource, number, number_get(number, resource->data), strtod(value, NULL));
    }
}

/* Makes @theirs equal to ours wherever it is close enough, and then compares the bytes. */
static void compare(const struct resource *resource, struct numbers numbers, uint8_t *theirs)
{
    for (const struct number *number = numbers.items; number < numbers.items + numbers.count;
         number++) {
        double a = number_get(number, resource->data), b = number_get(number, theirs);
        if (!is_close(number, a, b))
            report(resource, number, a, b);
        if (!is_close(number, a, b) || number->kind == NUMBER_REAL ||
            number->kind == NUMBER_NORMALIZED)
            memcpy(theirs + number->offset, resource->data + number->offset, number->size);
    }
    for (size_t i = 0; i < numbers.size; i++)
        if (resource->data[i] != theirs[i])
            report(resource, &(struct number){ .name = "bits", .offset = i }, resource->data[i],
                   theirs[i]);
}

int main(int argc, char **argv)
{
    static struct work work = { .address_offset = -1 };
    static struct numbers numbers[MAX_RESOURCES];
    jitc_device *device = NULL;

    if (argc < 2)
        errx(2, "usage: compare-shader FILE [SETTING...]");
    for (int i = 2; i < argc; i++)
        add_setting(argv[i]);
    read_directives(argv[1]);

    bool on_cuda = setting("cuda", ""), alone = setting("alone", "");
    const char *options = read_work_settings(&work);
    if (jitc_device_open(on_cuda ? JITC_DEVICE_CUDA : JITC_DEVICE_HOST, &device) < 0)
        errx(EXIT_FAILURE, "%s", jitc_launch_error());

    const jitc_result *native = work_compile(argv[1], jitc_device_target(device), options, &work);
    set_up(jitc_result_program(native), &work, numbers);
    struct work *ours = copy_of(&work), *theirs = copy_of(&work);
    native_dispatch(device, native, ours);
    if (!alone) {
        vulkan_open(on_cuda);
        vulkan_dispatch(work_compile(argv[1], "spirv", options, &work), theirs);
    }

    for (size_t i = 0; i < work.resource_count; i++) {
        check_expected(&ours->resources[i], numbers[i]);
        if (!alone)
            compare(&ours->resources[i], numbers[i], theirs->resources[i].data);
        for (size_t j = 0; j < numbers[i].size; j++)
            counts.changed += ours->resources[i].data[j] != work.resources[i].data[j];
    }
    printf("%s: %zu bytes written, %zu values expected, %zu wrong\n", argv[1], counts.changed,
           counts.expected, counts.wrong);
    return counts.wrong == 0 && counts.changed > 0 && (counts.expected > 0 || !alone)
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}
