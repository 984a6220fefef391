#include "client/dropin/opencl/call.h"

#include "client/dropin/core/service.h"
#include "client/dropin/opencl/deferred.h"
#include "client/dropin/opencl/helper.h"
#include "client/dropin/opencl/native.h"
#include "client/dropin/opencl/shadow.h"

static cl_int forward_link(struct call *call)
{
    CLEANUP(freep)
    cl_program *inputs =
        call->inputs ? calloc((size_t)call->input_count + 1, sizeof(cl_program)) : NULL;
    if (call->inputs && !inputs)
        return CL_OUT_OF_HOST_MEMORY;
    for (size_t i = 0; inputs && i < call->input_count; i++) {
        LOCKED_PROGRAM input = program_lock(call->inputs[i]);
        inputs[i] = program_with_code(input, call->inputs[i]);
    }

    cl_int status = CL_SUCCESS;
    call->handle = next_layer->clLinkProgram(call->context, call->devices.count, call->devices.ids,
                                             call->options, call->input_count, inputs,
                                             call->callback, call->callback_data, &status);
    return status;
}

cl_int call_forward(struct call *call)
{
    switch (call->kind) {
    case CALL_BUILD:
        return next_layer->clBuildProgram(call->handle, call->devices.count, call->devices.ids,
                                          call->options, call->callback, call->callback_data);
    case CALL_COMPILE:
        return next_layer->clCompileProgram(
            call->handle, call->devices.count, call->devices.ids, call->options, call->input_count,
            call->inputs, call->header_names, call->callback, call->callback_data);
    default:
        return forward_link(call);
    }
}

void call_report_passed(cl_device_id device, const char *reason)
{
    const struct driver *driver = driver_of(device);
    service_report(EVENT_PASSED, driver ? driver->traits->compiler.name : UNKNOWN_DRIVER_NAME,
                   reason);
}

bool call_is_malformed(const struct call *call)
{
    return (call->devices.count > 0) != (call->devices.ids != NULL) ||
           (call->input_count > 0) != (call->inputs != NULL) ||
           (call->kind == CALL_COMPILE &&
            (call->input_count > 0) != (call->header_names != NULL)) ||
           (call->kind == CALL_LINK && (call->input_count == 0 || !call->context)) ||
           (call->callback_data && !call->callback);
}

static bool has_device(struct devices devices, cl_device_id device)
{
    for (size_t i = 0; i < devices.count; i++)
        if (devices.ids[i] == device)
            return true;
    return false;
}

/* A link may be for any of its context's devices. A build must be for all of its program's, since
 * the driver would keep what was built for the others. */
static const char *choose_devices(const struct call *call, struct build *build)
{
    struct arena *arena = &build->cached.arena;
    if (call->devices.count == 0 || devices_equal(call->devices, build->devices))
        return NULL;

    bool are_known = call->kind == CALL_LINK;
    for (size_t i = 0; i < call->devices.count; i++)
        are_known &= has_device(build->devices, call->devices.ids[i]);
    const void *ids = arena_copy(arena, (const void *)call->devices.ids,
                                 call->devices.count * sizeof(cl_device_id));
    if (!are_known || !ids)
        return "the build is for some of the program's devices";
    build->devices = (struct devices){ (const cl_device_id *)ids, call->devices.count };
    return NULL;
}

static const char *hash_header(const struct call *call, size_t index, struct hasher *key)
{
    LOCKED_PROGRAM header = program_lock(call->inputs[index]);
    if (!header || header->source.size == 0 || header->source.failed || !call->header_names[index])
        return "a header has no source";
    hasher_add_string(key, call->header_names[index]);
    hasher_add(key, header->source.data, header->source.size);
    return NULL;
}

/* Copies the binaries of the object @handle into the arena of @link. The driver is asked for them
 * only if the program was made from binaries; see deferred.h. */
static const char *copy_object(cl_program handle, struct build *link, struct snapshot *ret_object)
{
    static const char *const unfit = "an input is not an object for these devices";
    struct arena *arena = &link->cached.arena;
    LOCKED_PROGRAM program = program_lock(handle);
    const struct build *build = program ? program->served ?: program->object : NULL;
    if (!handle ||
        answer_ask_number((struct subject){ ON_PROGRAM, .object = handle }, CL_PROGRAM_CONTEXT) !=
            (uintptr_t)link->context ||
        (build ? build->snapshot.is_executable || !devices_equal(build->devices, link->devices)
               : snapshot_would_be_executable(handle, link->devices)))
        return unfit;

    if (!program)
        return snapshot_take_binaries(handle, link->devices, arena, ret_object) ? NULL : unfit;
    if (!build)
        return "an object was built without the cache";
    return schema_copy(&snapshot_schema, &build->snapshot, arena, ret_object) < 0 ? REASON_NO_MEMORY
                                                                                  : NULL;
}

static const char *hash_object(const struct call *call, size_t index, struct build *build,
                               struct hasher *key)
{
    if (index == 0)
        build->objects = ARENA_NEW(&build->cached.arena, struct snapshot, call->input_count);
    if (!build->objects)
        return REASON_NO_MEMORY;

    struct snapshot *object = &build->objects[build->object_count++];
    const char *reason = copy_object(call->inputs[index], build, object);
    for (size_t i = 0; !reason && i < object->binary_count; i++)
        hasher_add(key, object->binaries[i].bytes.data, object->binaries[i].bytes.size);
    return reason;
}

static const char *make_key(const struct call *call, const struct program *program,
                            struct build *build)
{
    struct hasher key;
    const char *reason =
        cached_start_key(&build->cached, driver_option_kinds(build->driver, call->options), &key);
    if (reason)
        return reason;

    hasher_add_u64(&key, call->kind);
    hasher_add(&key, call->options ?: "", call->options ? strlen(call->options) + 1 : 0);
    hasher_add_u64(&key, build->devices.count);
    for (size_t i = 0; i < build->devices.count; i++)
        driver_hash_device(build->devices.ids[i], &build->cached.arena, &key);
    if (program) {
        struct span source = call->kind == CALL_BUILD ? program_stable_source(program)
                                                      : buffer_span(&program->source);
        hasher_add(&key, source.data, source.size);
    }

    for (size_t i = 0; i < call->input_count; i++) {
        reason = call->kind == CALL_LINK ? hash_object(call, i, build, &key)
                                         : hash_header(call, i, &key);
        if (reason)
            return reason;
    }
    build->key = hasher_finish(&key);
    return build->cached.arena.failed || (program && program->source.failed) ? REASON_NO_MEMORY
                                                                             : NULL;
}

static const char *load_snapshot(struct cached_build *cached, void *context)
{
    struct build *build = context;
    const char *reason = cached_decode(cached, &snapshot_schema, &build->snapshot);
    if (!reason && !shadow_load(build))
        reason = "the driver refuses the stored binary";
    if (reason)
        build->snapshot = (struct snapshot){ 0 };
    return reason;
}

static const char *find(const struct call *call, const struct program *program, struct build *build)
{
    const char *reason = make_key(call, program, build);
    if (reason)
        return reason;
    helper_give_way(&build->key);
    return cached_load(&build->cached, &build->key, load_snapshot, build);
}

static void add_texts(const struct call *call, const struct program *program, struct source *source)
{
    if (program)
        source_add(&source->main, buffer_span(&program->source));
    buffer_printf(&source->main, "%s\n", call->options ?: "");
    for (size_t i = 0; call->kind == CALL_COMPILE && i < call->input_count; i++) {
        LOCKED_PROGRAM header = program_lock(call->inputs[i]);
        if (header)
            source_add(&source->headers, buffer_span(&header->source));
    }
}

static struct program *add_linked(cl_program handle)
{
    struct program *program = program_add(handle);
    if (program)
        program->is_linked = true;
    return program;
}

/* Takes over @build, which holds the lease. */
static cl_int build_by_driver(struct call *call, struct program *program, struct build *build)
{
    CLEANUP(build_freep) struct build *owned = build;
    add_texts(call, program, &build->cached.source);

    /* Without a callback, every driver builds before it returns. */
    struct call blocking = *call;
    blocking.callback = NULL;
    blocking.callback_data = NULL;
    cached_watch(&build->cached);
    cl_int status = call_forward(&blocking);
    const char *reason = cached_unwatch(&build->cached);
    call->handle = blocking.handle;
    call->was_rejected_cleanly =
        build->driver->traits->rejects_cleanly &&
        (status == CL_BUILD_PROGRAM_FAILURE || status == CL_COMPILE_PROGRAM_FAILURE);

    LOCKED_PROGRAM linked = !program && status == CL_SUCCESS ? add_linked(call->handle) : NULL;
    program = program ?: linked;
    reason = status != CL_SUCCESS ? REASON_FAILED : !program ? REASON_NO_MEMORY : reason;
    if (reason) {
        cached_report_built(&build->cached, reason);
        return status;
    }
    deferred_store(program, MOVE(owned));
    return status;
}

/* Takes over @build, which has its shadow. For a link, the application gets the shadow itself. */
static cl_int serve(struct call *call, struct program *program, struct build *build)
{
    if (!program)
        call->handle = shadow_take(build);
    LOCKED_PROGRAM linked = program ? NULL : add_linked(call->handle);
    program = program ?: linked;
    if (!program) {
        build_free(build);
        return CL_SUCCESS;
    }
    program->served = build;
    return CL_SUCCESS;
}

/* Returns a build for all the devices of the context, or NULL. The program's own list will not do:
 * PoCL cuts it down to those of the last build. */
static struct build *build_new(const struct call *call)
{
    static const char *const names[] = { "clBuildProgram", "clCompileProgram", "clLinkProgram" };
    CLEANUP(build_freep) struct build *build = calloc(1, sizeof(*build));
    if (!build)
        return NULL;

    struct arena *arena = &build->cached.arena;
    build->cached.name = names[call->kind];
    build->cached.started_us = now_us();
    build->kind = call->kind;
    build->context = call->context;
    build->options = call->options ? arena_strdup(arena, call->options) : NULL;
    build->devices = answer_ask_devices((struct subject){ ON_CONTEXT, .object = call->context },
                                        CL_CONTEXT_DEVICES, arena);
    return build->devices.count > 0 && !arena->failed ? MOVE(build) : NULL;
}

bool call_try_cache(struct call *call, struct program *program, cl_int *ret_status)
{
    if (program)
        call->context = (cl_context)answer_ask_number(
            (struct subject){ ON_PROGRAM, .object = call->handle }, CL_PROGRAM_CONTEXT);
    CLEANUP(build_freep) struct build *build = call_is_malformed(call) ? NULL : build_new(call);
    const struct driver *driver = build ? driver_of(build->devices.ids[0]) : NULL;
    if (!driver)
        return false;

    build->driver = driver;
    build->cached.traits = &driver->traits->compiler;
    build->cached.compiler = driver->compiler;
    const char *reason = choose_devices(call, build);
    if (!reason && call->kind == CALL_BUILD && native_build(program, build)) {
        *ret_status = serve(call, program, MOVE(build));
        return true;
    }

    reason = reason ?: find(call, program, build);
    if (reason) {
        cached_report_built(&build->cached, reason);
        return false;
    }
    if (build->shadow)
        cached_report_hit(&build->cached);
    *ret_status = build->shadow ? serve(call, program, MOVE(build))
                                : build_by_driver(call, program, MOVE(build));
    return true;
}
