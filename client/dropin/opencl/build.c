/* The three calls that build, as the application sees them: callbacks, errors and second builds.
 *
 * The cache builds without a callback. Drivers differ in whether a failure reaches the callback,
 * and in what they then return, so a call that fails is made again with it, unless the driver's
 * traits say what it would do. */
#include "client/dropin/opencl/call.h"
#include "client/dropin/opencl/helper.h"
#include "client/dropin/opencl/shadow.h"

static void CL_CALLBACK report_as_program(UNUSED cl_program shadow, void *context)
{
    const struct program *program = context;
    program->callback(program->handle, program->callback_data);
}

/* Sends @call to the program with the code, and has its callback name the application's. */
static cl_int forward_to_code(struct call call, struct program *program)
{
    call.handle = program_with_code(program, call.handle);
    if (call.callback && call.handle != program->handle) {
        program->callback = call.callback;
        program->callback_data = call.callback_data;
        call.callback = report_as_program;
        call.callback_data = program;
    }
    return call_forward(&call);
}

/* Makes a call that should fail and change nothing. It goes to the shadow, because the reason may
 * be that the program has kernels, and after a hit those belong to the shadow. */
static cl_int refuse_by_shadow(struct call *call, struct program *program)
{
    struct call refused = *call;
    refused.handle = program_with_code(program, call->handle);
    if (refused.handle == call->handle)
        return call_forward(call);

    /* If the driver accepts the call after all, it has to build the source and not the old binary.
     */
    refused.callback = NULL;
    refused.callback_data = call->callback ? NULL : call->callback_data;
    cl_int status = call_forward(&refused);
    if (status == CL_SUCCESS) {
        program_retire_served(program);
        return call_forward(call);
    }
    return call->callback ? forward_to_code(*call, program) : status;
}

/* Has the driver do the @earlier build, which was served. When a build fails or is for fewer
 * devices, the driver decides what remains of the one before, so it must have done both. */
static void catch_up(cl_program handle, const struct build *earlier)
{
    if (!earlier)
        return;
    if (earlier->cached.result)
        cached_retract_hit(&earlier->cached, REASON_REAL_PROGRAM);
    call_forward(&(struct call){ earlier->kind, handle, .options = earlier->options });
}

/* Programs from binaries need no compiler, so only those from IL are counted. */
static cl_int forward_unknown(struct call *call)
{
    cl_int status = call_forward(call);
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct subject subject = { ON_PROGRAM, .object = call->handle };
    size_t size = 0;
    if (status != CL_SUCCESS || call->callback ||
        next_layer->clGetProgramInfo(call->handle, CL_PROGRAM_IL, 0, NULL, &size) != CL_SUCCESS ||
        size <= 1)
        return status;

    struct devices devices = answer_ask_devices(subject, CL_PROGRAM_DEVICES, &arena);
    if (devices.count > 0)
        call_report_passed(devices.ids[0], "the program is IL, not source");
    return status;
}

/* Drivers differ in what a build of a linked program does, and it is not what it does to one made
 * from a binary. So a link that was served is done after all, unless kernels forbid the build.
 * Returns whether the locked @program is ready for @call. */
static bool prepare_linked(const struct call *call, struct program *program)
{
    if (program->kernel_count > 0 || call_is_malformed(call))
        return true;
    build_free(MOVE(program->object));
    return !program->served || program->served->shadow || shadow_link(program->served);
}

/* build_linked() and build_source() unlock @program before a callback can run, since that may wait
 * for a thread that uses the program. */
static cl_int build_linked(struct call *call, struct program *program)
{
    bool is_ready = prepare_linked(call, program);
    pthread_mutex_unlock(&program->lock);
    return is_ready ? forward_to_code(*call, program) : CL_OUT_OF_RESOURCES;
}

static cl_int build_source(struct call *call, struct program *program)
{
    cl_int status = CL_SUCCESS;
    bool changes_nothing =
        program->kernel_count > 0 || call_is_malformed(call) || program->source.size == 0;
    bool is_settled = false;
    if (!changes_nothing) {
        CLEANUP(build_freep) struct build *earlier = MOVE(program->served);
        build_free(MOVE(program->object));
        is_settled =
            call_try_cache(call, program, &status) &&
            (status == CL_SUCCESS || call->was_rejected_cleanly || (!call->callback && !earlier));
        if (!is_settled)
            catch_up(call->handle, earlier);
    }

    pthread_mutex_unlock(&program->lock);
    if (!is_settled)
        status = changes_nothing ? refuse_by_shadow(call, program) : call_forward(call);
    else if (call->callback)
        call->callback(call->handle, call->callback_data);
    return status;
}

static cl_int build_or_compile(struct call *call)
{
    struct program *program = program_lock(call->handle);
    if (!program)
        return forward_unknown(call);
    helper_start_job(program->job);
    program->job = 0;

    cl_int status = program->is_linked ? build_linked(call, program) : build_source(call, program);
    program_drop(program);
    return status;
}

cl_int layer_build_program(cl_program handle, cl_uint device_count, const cl_device_id *devices,
                           const char *options, build_callback *callback, void *callback_data)
{
    return build_or_compile(&(struct call){ .kind = CALL_BUILD,
                                            .handle = handle,
                                            .devices = { devices, device_count },
                                            .options = options,
                                            .callback = callback,
                                            .callback_data = callback_data });
}

cl_int layer_compile_program(cl_program handle, cl_uint device_count, const cl_device_id *devices,
                             const char *options, cl_uint header_count, const cl_program *headers,
                             const char **header_names, build_callback *callback,
                             void *callback_data)
{
    return build_or_compile(&(struct call){ .kind = CALL_COMPILE,
                                            .handle = handle,
                                            .devices = { devices, device_count },
                                            .options = options,
                                            .input_count = header_count,
                                            .inputs = headers,
                                            .header_names = header_names,
                                            .callback = callback,
                                            .callback_data = callback_data });
}

cl_program layer_link_program(cl_context context, cl_uint device_count, const cl_device_id *devices,
                              const char *options, cl_uint input_count, const cl_program *inputs,
                              build_callback *callback, void *callback_data, cl_int *ret_status)
{
    struct call call = { .kind = CALL_LINK,
                         .context = context,
                         .devices = { devices, device_count },
                         .options = options,
                         .input_count = input_count,
                         .inputs = inputs,
                         .callback = callback,
                         .callback_data = callback_data };
    cl_int status;
    if (!call_try_cache(&call, NULL, &status) || (status != CL_SUCCESS && callback)) {
        if (call.handle)
            next_layer->clReleaseProgram(call.handle);
        status = call_forward(&call);
    } else if (callback) {
        callback(call.handle, callback_data);
    }

    if (ret_status)
        *ret_status = status;
    return call.handle;
}
