#include "client/dropin/opencl/shadow.h"

#include <utlist.h>

static struct build *shadowed;
static pthread_mutex_t shadowed_lock = PTHREAD_MUTEX_INITIALIZER;

static bool adopt(struct build *build, cl_program shadow)
{
    if (!shadow)
        return false;
    build->shadow = shadow;
    pthread_mutex_lock(&shadowed_lock);
    DL_APPEND(shadowed, build);
    pthread_mutex_unlock(&shadowed_lock);
    return true;
}

bool shadow_load(struct build *build)
{
    const struct driver_traits *traits = build->driver->traits;
    struct arena *arena = &build->cached.arena;
    const char *options =
        build->kind == CALL_BUILD && traits->options_for_binary
            ? traits->options_for_binary(build->devices.ids[0], build->options, arena)
            : build->options;
    return !arena->failed &&
           adopt(build, snapshot_load(&build->snapshot, build->context, build->devices, options));
}

bool shadow_link(struct build *build)
{
    if (!adopt(build, snapshot_link(build->objects, build->object_count, build->context,
                                    build->devices, build->options)))
        return false;
    cached_retract_hit(&build->cached, REASON_REAL_PROGRAM);
    build->snapshot = (struct snapshot){ .is_executable = true };
    return true;
}

cl_program shadow_take(struct build *build)
{
    if (build->shadow) {
        pthread_mutex_lock(&shadowed_lock);
        DL_DELETE(shadowed, build);
        pthread_mutex_unlock(&shadowed_lock);
    }
    return MOVE(build->shadow);
}

static cl_uint count_shadows(cl_context context)
{
    cl_uint count = 0;
    const struct build *build;
    pthread_mutex_lock(&shadowed_lock);
    DL_FOREACH (shadowed, build)
        count += build->context == context && build->driver->traits->programs_count_in_context;
    pthread_mutex_unlock(&shadowed_lock);
    return count;
}

cl_int layer_get_context_info(cl_context context, cl_context_info query, size_t capacity,
                              void *value, size_t *ret_size)
{
    cl_int status = next_layer->clGetContextInfo(context, query, capacity, value, ret_size);
    if (status == CL_SUCCESS && query == CL_CONTEXT_REFERENCE_COUNT && value) {
        cl_uint *references = value;
        cl_uint shadows = count_shadows(context);
        /* Other threads may have made more since the driver answered. */
        *references = *references > shadows ? *references - shadows : 1;
    }
    return status;
}
