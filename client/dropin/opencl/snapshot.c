#include "client/dropin/opencl/snapshot.h"

#include "client/dropin/opencl/driver.h"

/* clang-format off */
#define SCHEMA_TYPE struct binary
DEFINE_SCHEMA(binary_schema,
    FIELD_SPAN(bytes));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct kernel_snapshot
DEFINE_SCHEMA(kernel_snapshot_schema,
    FIELD(STRING, name),
    FIELD(STRUCT, answers, .schema = &answers_schema));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct snapshot
DEFINE_SCHEMA(snapshot_schema,
    FIELD_LIST(STRUCT, binaries, binary_count, .schema = &binary_schema),
    FIELD(BOOL, is_executable),
    FIELD(STRUCT, answers, .schema = &answers_schema),
    FIELD(I32, kernels_status),
    FIELD_LIST(STRUCT, kernels, kernel_count, .schema = &kernel_snapshot_schema));
#undef SCHEMA_TYPE
/* clang-format on */

static const uint32_t program_queries[] = { CL_PROGRAM_NUM_KERNELS, CL_PROGRAM_KERNEL_NAMES };
static const uint32_t build_queries[] = {
    CL_PROGRAM_BUILD_STATUS,
    CL_PROGRAM_BUILD_OPTIONS,
    CL_PROGRAM_BUILD_LOG,
    CL_PROGRAM_BINARY_TYPE,
    CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE,
};
static const uint32_t kernel_queries[] = { CL_KERNEL_ATTRIBUTES };
static const uint32_t argument_queries[] = {
    CL_KERNEL_ARG_ADDRESS_QUALIFIER,
    CL_KERNEL_ARG_ACCESS_QUALIFIER,
    CL_KERNEL_ARG_TYPE_NAME,
    CL_KERNEL_ARG_TYPE_QUALIFIER,
    CL_KERNEL_ARG_NAME,
};

static void add_answers(struct answers *answers, struct subject subject, const uint32_t *queries,
                        size_t count, struct arena *arena)
{
    for (size_t i = 0; i < count && answers->items; i++)
        answers->items[answers->count++] = answer_ask(subject, queries[i], arena);
}

bool snapshot_would_be_executable(cl_program program, struct devices devices)
{
    uint64_t type = answer_ask_number((struct subject){ ON_BUILD, program, devices.ids[0], 0 },
                                      CL_PROGRAM_BINARY_TYPE);
    return type != CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT && type != CL_PROGRAM_BINARY_TYPE_LIBRARY;
}

bool snapshot_take_binaries(cl_program program, struct devices devices, struct arena *arena,
                            struct snapshot *snapshot)
{
    struct subject subject = { ON_PROGRAM, .object = program };
    size_t *sizes = ARENA_NEW(arena, size_t, devices.count);
    void **data = ARENA_NEW(arena, void *, devices.count);
    snapshot->binaries = ARENA_NEW(arena, struct binary, devices.count);
    snapshot->binary_count = devices.count;
    if (!devices_equal(devices, answer_ask_devices(subject, CL_PROGRAM_DEVICES, arena)) ||
        arena->failed ||
        next_layer->clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES,
                                     devices.count * sizeof(*sizes), sizes, NULL) != CL_SUCCESS)
        return false;

    for (size_t i = 0; i < devices.count; i++) {
        if (sizes[i] == 0 || !(data[i] = arena_alloc(arena, sizes[i], 1)))
            return false;
        snapshot->binaries[i].bytes = span_of(data[i], sizes[i]);
    }
    return next_layer->clGetProgramInfo(program, CL_PROGRAM_BINARIES, devices.count * sizeof(*data),
                                        (void *)data, NULL) == CL_SUCCESS;
}

static struct kernel_snapshot take_kernel(cl_kernel kernel, struct arena *arena)
{
    struct subject subject = { ON_KERNEL, .object = kernel };
    size_t arg_count = answer_ask_number(subject, CL_KERNEL_NUM_ARGS);
    struct kernel_snapshot snapshot = {
        .name = answer_ask(subject, CL_KERNEL_FUNCTION_NAME, arena).value.data,
        .answers.items =
            ARENA_NEW(arena, struct answer,
                      COUNT_OF(kernel_queries) + arg_count * COUNT_OF(argument_queries)),
    };

    add_answers(&snapshot.answers, subject, kernel_queries, COUNT_OF(kernel_queries), arena);
    for (subject.kind = ON_ARGUMENT; subject.index < arg_count; subject.index++)
        add_answers(&snapshot.answers, subject, argument_queries, COUNT_OF(argument_queries),
                    arena);
    return snapshot;
}

static bool take_kernels(cl_program program, cl_device_id device, struct arena *arena,
                         struct snapshot *snapshot)
{
    cl_uint count = 0;
    const struct driver *driver = driver_of(device);
    snapshot->kernels_status =
        snapshot->is_executable || (driver && driver->traits->lists_kernels_of_objects)
            ? next_layer->clCreateKernelsInProgram(program, 0, NULL, &count)
            : CL_INVALID_PROGRAM_EXECUTABLE;
    if (!snapshot->is_executable)
        return true;
    if (snapshot->kernels_status != CL_SUCCESS || count == 0)
        return snapshot->kernels_status == CL_SUCCESS;

    cl_kernel *kernels = ARENA_NEW(arena, cl_kernel, count);
    snapshot->kernels = ARENA_NEW(arena, struct kernel_snapshot, count);
    if (arena->failed ||
        next_layer->clCreateKernelsInProgram(program, count, kernels, NULL) != CL_SUCCESS)
        return false;
    for (size_t i = 0; i < count; i++) {
        snapshot->kernels[snapshot->kernel_count++] = take_kernel(kernels[i], arena);
        next_layer->clReleaseKernel(kernels[i]);
    }
    return true;
}

bool snapshot_take(cl_program program, struct devices devices, struct arena *arena,
                   struct snapshot *ret_snapshot)
{
    struct snapshot snapshot = {
        .is_executable = snapshot_would_be_executable(program, devices),
        .answers.items =
            ARENA_NEW(arena, struct answer,
                      COUNT_OF(program_queries) + devices.count * COUNT_OF(build_queries)),
    };
    add_answers(&snapshot.answers, (struct subject){ ON_PROGRAM, .object = program },
                program_queries, COUNT_OF(program_queries), arena);
    for (uint32_t i = 0; i < devices.count; i++)
        add_answers(&snapshot.answers, (struct subject){ ON_BUILD, program, devices.ids[i], i },
                    build_queries, COUNT_OF(build_queries), arena);

    if (!snapshot_take_binaries(program, devices, arena, &snapshot) ||
        !take_kernels(program, devices.ids[0], arena, &snapshot) || arena->failed)
        return false;
    *ret_snapshot = snapshot;
    return true;
}

cl_program snapshot_load(const struct snapshot *snapshot, cl_context context,
                         struct devices devices, const char *options)
{
    CLEANUP(freep) size_t *sizes = calloc(devices.count, sizeof(*sizes));
    CLEANUP(freep) const unsigned char **data = calloc(devices.count, sizeof(*data));
    if (!sizes || !data || snapshot->binary_count != devices.count)
        return NULL;
    for (size_t i = 0; i < devices.count; i++) {
        sizes[i] = snapshot->binaries[i].bytes.size;
        data[i] = snapshot->binaries[i].bytes.data;
    }

    cl_program program = next_layer->clCreateProgramWithBinary(context, devices.count, devices.ids,
                                                               sizes, data, NULL, NULL);
    if (program && snapshot->is_executable &&
        next_layer->clBuildProgram(program, 0, NULL, options, NULL, NULL) != CL_SUCCESS)
        next_layer->clReleaseProgram(MOVE(program));
    return program;
}

cl_program snapshot_link(const struct snapshot *objects, size_t count, cl_context context,
                         struct devices devices, const char *options)
{
    CLEANUP(freep) cl_program *inputs = calloc(count, sizeof(cl_program));
    cl_uint loaded = 0;
    while (inputs && loaded < count &&
           (inputs[loaded] = snapshot_load(&objects[loaded], context, devices, NULL)))
        loaded++;

    cl_int status = CL_SUCCESS;
    cl_program linked = NULL;
    if (loaded == count)
        linked = next_layer->clLinkProgram(context, devices.count, devices.ids, options, loaded,
                                           inputs, NULL, NULL, &status);
    if (linked && status != CL_SUCCESS)
        next_layer->clReleaseProgram(MOVE(linked));
    while (loaded > 0)
        next_layer->clReleaseProgram(inputs[--loaded]);
    return linked;
}

const struct kernel_snapshot *snapshot_kernel(const struct snapshot *snapshot, const char *name)
{
    for (size_t i = 0; i < snapshot->kernel_count; i++)
        if (string_equal(snapshot->kernels[i].name, name))
            return &snapshot->kernels[i];
    return NULL;
}
