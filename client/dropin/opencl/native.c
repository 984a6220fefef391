#include "client/dropin/opencl/native.h"

#include "client/dropin/core/own_compiler.h"
#include "client/dropin/core/service.h"
#include "client/dropin/opencl/shadow.h"

#define ANSWERS_PER_DEVICE 4
#define ANSWERS_PER_ARGUMENT 5

static void add_answer(struct answers *answers, uint32_t query, size_t index, struct span value,
                       struct arena *arena)
{
    value.data = arena_copy(arena, value.data, value.size);
    if (answers->items)
        answers->items[answers->count++] =
            (struct answer){ query, (uint32_t)index, CL_SUCCESS, value };
}

#define VALUE(type, value) span_of(&(type){ value }, sizeof(type))
#define TEXT(text) span_of(text, strlen(text) + 1)

static cl_kernel_arg_type_qualifier qualifiers_of(const jitc_arg *arg)
{
    return (arg->qualifiers & JITC_QUALIFIER_CONST ? CL_KERNEL_ARG_TYPE_CONST : 0) |
           (arg->qualifiers & JITC_QUALIFIER_RESTRICT ? CL_KERNEL_ARG_TYPE_RESTRICT : 0) |
           (arg->qualifiers & JITC_QUALIFIER_VOLATILE ? CL_KERNEL_ARG_TYPE_VOLATILE : 0) |
           (arg->qualifiers & JITC_QUALIFIER_PIPE ? CL_KERNEL_ARG_TYPE_PIPE : 0);
}

/* A cubin does not hold what clGetKernelArgInfo() tells. Unless it was asked for @with_arguments,
 * the driver decides what is available. */
static struct kernel_snapshot describe_kernel(const jitc_kernel *kernel, bool with_arguments,
                                              struct arena *arena)
{
    static const cl_uint spaces[] = {
        [JITC_SPACE_PRIVATE] = CL_KERNEL_ARG_ADDRESS_PRIVATE,
        [JITC_SPACE_GLOBAL] = CL_KERNEL_ARG_ADDRESS_GLOBAL,
        [JITC_SPACE_CONSTANT] = CL_KERNEL_ARG_ADDRESS_CONSTANT,
        [JITC_SPACE_LOCAL] = CL_KERNEL_ARG_ADDRESS_LOCAL,
        [JITC_SPACE_GENERIC] = CL_KERNEL_ARG_ADDRESS_GLOBAL,
    };
    static const cl_uint accesses[] = {
        [JITC_ACCESS_NONE] = CL_KERNEL_ARG_ACCESS_NONE,
        [JITC_ACCESS_READ] = CL_KERNEL_ARG_ACCESS_READ_ONLY,
        [JITC_ACCESS_WRITE] = CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
        [JITC_ACCESS_READ_WRITE] = CL_KERNEL_ARG_ACCESS_READ_WRITE,
    };

    struct answers answers = {
        ARENA_NEW(arena, struct answer, kernel->arg_count * ANSWERS_PER_ARGUMENT + 1), 0
    };
    for (size_t i = 0; with_arguments && i < kernel->arg_count; i++) {
        const jitc_arg *arg = kernel->args[i];
        add_answer(&answers, CL_KERNEL_ARG_NAME, i, TEXT(arg->name), arena);
        add_answer(&answers, CL_KERNEL_ARG_TYPE_NAME, i, TEXT(arg->type), arena);
        add_answer(&answers, CL_KERNEL_ARG_ADDRESS_QUALIFIER, i,
                   VALUE(cl_uint, spaces[arg->address_space]), arena);
        add_answer(&answers, CL_KERNEL_ARG_ACCESS_QUALIFIER, i,
                   VALUE(cl_uint, accesses[arg->access]), arena);
        add_answer(&answers, CL_KERNEL_ARG_TYPE_QUALIFIER, i,
                   VALUE(cl_kernel_arg_type_qualifier, qualifiers_of(arg)), arena);
    }
    return (struct kernel_snapshot){ arena_strdup(arena, kernel->name), answers };
}

static void add_result(struct build *build, size_t index, const jitc_result *result,
                       const jitc_program *metadata)
{
    struct arena *arena = &build->cached.arena;
    struct snapshot *snapshot = &build->snapshot;
    struct span *bytes = &snapshot->binaries[index].bytes;
    const void *binary = jitc_result_binary(result, &bytes->size);
    bytes->data = arena_copy(arena, binary, bytes->size);

    struct answers *answers = &snapshot->answers;
    add_answer(answers, CL_PROGRAM_BUILD_LOG, index, TEXT(jitc_result_log(result)), arena);
    add_answer(answers, CL_PROGRAM_BUILD_OPTIONS, index, TEXT(build->options ?: ""), arena);
    add_answer(answers, CL_PROGRAM_BUILD_STATUS, index, VALUE(cl_int, CL_BUILD_SUCCESS), arena);
    add_answer(answers, CL_PROGRAM_BINARY_TYPE, index,
               VALUE(cl_uint, CL_PROGRAM_BINARY_TYPE_EXECUTABLE), arena);
    if (index > 0)
        return;

    bool with_arguments = strstr(build->options ?: "", "-cl-kernel-arg-info");
    snapshot->kernels = ARENA_NEW(arena, struct kernel_snapshot, metadata->kernel_count + 1);
    for (size_t i = 0; snapshot->kernels && i < metadata->kernel_count; i++)
        snapshot->kernels[snapshot->kernel_count++] =
            describe_kernel(metadata->kernels[i], with_arguments, arena);
}

/* An OpenCL 3.0 device lists its optional features apart from its extensions. */
static const char *extensions_of(cl_device_id device, struct arena *arena)
{
    struct subject subject = { ON_DEVICE, .object = device };
    const char *list = answer_ask(subject, CL_DEVICE_EXTENSIONS, arena).value.data;
    struct span features = answer_ask(subject, CL_DEVICE_OPENCL_C_FEATURES, arena).value;
    for (size_t i = 0; list && i < features.size / sizeof(cl_name_version); i++)
        list = arena_printf(arena, "%s %s", list, ((const cl_name_version *)features.data)[i].name);
    return list;
}

/* The driver defines these from the device, which jitc knows only as a target. */
static const char *options_for(cl_device_id device, const char *options, struct arena *arena)
{
    struct subject subject = { ON_DEVICE, .object = device };
    const char *version =
        string_after(answer_ask(subject, CL_DEVICE_VERSION, arena).value.data, "OpenCL ");
    if (!version || strlen(version) < strlen("1.2"))
        return NULL;
    return arena_printf(
        arena, "-U__OPENCL_VERSION__ -D__OPENCL_VERSION__=%c%c0 -U__IMAGE_SUPPORT__ %s %s",
        version[0], version[2],
        answer_ask_number(subject, CL_DEVICE_IMAGE_SUPPORT) ? "-D__IMAGE_SUPPORT__=1" : "",
        options ?: "");
}

/* Leaves the result of the last device in @build. */
static const char *compile_for(size_t index, const struct program *program, struct build *build)
{
    const struct driver_traits *traits = build->driver->traits;
    struct arena *arena = &build->cached.arena;
    cl_device_id device = build->devices.ids[index];
    struct span source = program_stable_source(program);
    jitc_request request =
        JITC_REQUEST(.source = source.data, .source_size = source.size,
                     .target = traits->target_of ? traits->target_of(device, arena) : NULL,
                     .flags = traits->request_flags);
    if (!request.target)
        return "jitc makes no code for this driver";
    if (driver_adds_options(build->driver))
        return REASON_OPTIONS_VARIABLE;

    request.options = options_for(device, build->options, arena);
    request.extensions = extensions_of(device, arena);
    if (!request.options || !request.extensions || program->source.failed)
        return REASON_NO_MEMORY;

    struct own_build own = { 0 };
    const char *reason = own_compile(&request, arena, &own);
    jitc_result_free(build->cached.result);
    build->cached.result = own.result;
    if (!reason)
        add_result(build, index, own.result, jitc_result_program(own.result));
    return reason;
}

static const char *compile_and_load(const struct program *program, struct build *build)
{
    struct arena *arena = &build->cached.arena;
    size_t count = build->devices.count;
    build->snapshot = (struct snapshot){
        .binaries = ARENA_NEW(arena, struct binary, count),
        .binary_count = count,
        .is_executable = true,
        .answers.items = ARENA_NEW(arena, struct answer, count * ANSWERS_PER_DEVICE),
    };
    for (size_t i = 0; i < count && !arena->failed; i++) {
        const char *reason = compile_for(i, program, build);
        if (reason)
            return reason;
    }
    if (arena->failed)
        return REASON_NO_MEMORY;
    return shadow_load(build) ? NULL : "the driver refuses jitc's code";
}

bool native_build(const struct program *program, struct build *build)
{
    if (!own_compiler_is_wanted())
        return false;

    const char *reason = compile_and_load(program, build);
    bool is_hit = !reason && jitc_result_is_hit(build->cached.result);
    if (reason)
        service_report(EVENT_DECLINED, build->driver->traits->compiler.name, reason);
    else if (is_hit)
        cached_report_hit(&build->cached);
    else
        cached_report_built(&build->cached, NULL);

    if (reason)
        own_discard(&build->cached.result, reason);

    /* A hit keeps its result, in case it has to be taken back. */
    if (!is_hit)
        jitc_result_free(MOVE(build->cached.result));
    return !reason;
}
