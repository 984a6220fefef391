#include "client/dropin/opencl/deferred.h"

#include "client/dropin/core/service.h"
#include "client/dropin/opencl/capture.h"
#include "client/dropin/opencl/clone.h"

#include <dlfcn.h>
#include <utlist.h>

struct waiting {
    cl_program handle;
    const struct driver *driver;
    struct digest key;
    struct waiting *prev, *next;
};

static struct waiting *queue;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t watched_process; /* 0 until exit() can be seen coming */
static _Atomic bool closed;
static __thread int driver_depth;

int deferred_enter(void)
{
    return ++driver_depth;
}

void deferred_leave(UNUSED const int *unused)
{
    driver_depth--;
}

/* Adds the reason to a build that has already been counted as a miss. */
static void report_unstored(const struct driver *driver, const char *reason)
{
    service_report(EVENT_UNSTORED, driver->traits->compiler.name, reason);
}

static void store(struct program *program, struct build *build)
{
    INSIDE_DRIVER;
    const char *reason = capture_snapshot(program->handle, build);
    bool is_object = !reason && !build->snapshot.is_executable;
    reason = reason ?: cached_store(&build->cached, &snapshot_schema, &build->snapshot);
    cached_release(&build->cached);
    if (reason)
        report_unstored(build->driver, reason);
    if (is_object)
        program->object = build;
    else
        build_free(build);
}

typedef bool selector(struct waiting *waiting, const void *context);

/* Removes the first entry of the queue that @selects accepts, and returns its program or NULL. */
static cl_program take(selector *selects, const void *context)
{
    cl_program handle = NULL;
    struct waiting *waiting;
    pthread_mutex_lock(&queue_lock);
    DL_FOREACH (queue, waiting) {
        if (selects(waiting, context)) {
            handle = waiting->handle;
            DL_DELETE(queue, waiting);
            free(waiting);
            break;
        }
    }
    pthread_mutex_unlock(&queue_lock);
    return handle;
}

static bool has_handle(struct waiting *waiting, const void *handle)
{
    return waiting->handle == handle;
}

static bool has_key(struct waiting *waiting, const void *key)
{
    return digest_equal(&waiting->key, key);
}

static bool is_any(UNUSED struct waiting *waiting, UNUSED const void *context)
{
    return true;
}

/* The child of a fork has none of the driver's threads. */
static bool driver_is_usable(void)
{
    return !closed && watched_process == getpid();
}

void deferred_finish(struct program *program)
{
    struct build *build = MOVE(program->unstored);
    if (!build)
        return;

    take(has_handle, program->handle);
    if (driver_is_usable())
        store(program, build);
    else
        build_free(build);
}

static bool finish_one(selector *selects, const void *context)
{
    cl_program handle = take(selects, context);
    LOCKED_PROGRAM program = handle ? program_lock(handle) : NULL;
    if (program)
        deferred_finish(program);
    return handle;
}

void deferred_finish_key(const struct digest *key)
{
    finish_one(has_key, key);
}

static void finish_all(UNUSED void *unused)
{
    while (driver_depth == 0 && driver_is_usable() && finish_one(is_any, NULL))
        continue;
    closed = true;
}

void deferred_close(void)
{
    closed = true;
}

void deferred_watch_exit(void)
{
    /* atexit() is too late: LLVM registers destructors as it goes, and the latest run first. The
     * thread-local destructors of the thread that calls exit() run before all of those. */
    if (watched_process || gettid() != getpid())
        return;
    if (call_before_exit_handlers(finish_all))
        watched_process = getpid();
}

/* If another thread has called exit(), parts of the compiler are destroyed by now, and it could
 * give anything. A static object may still release a program after this. */
static void abandon_all(void)
{
    deferred_close();
    if (driver_depth > 0 || watched_process != getpid())
        return;

    const struct waiting *waiting;
    pthread_mutex_lock(&queue_lock);
    DL_FOREACH (queue, waiting)
        report_unstored(waiting->driver, "another thread called exit()");
    pthread_mutex_unlock(&queue_lock);
}

static void prepare_to_wait(void)
{
    atexit(abandon_all);

    /* The program may close the loader before it exits. */
    Dl_info loader;
    if (dladdr((const void *)next_layer->clGetProgramInfo, &loader))
        dlopen(loader.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/* Whether other processes are likely to want @build soon. Processes that once wanted the same
 * program at the same time will probably want the next one too. */
static bool has_company(const struct cached_build *build)
{
    static _Atomic bool was_waited_for;
    if (jitc_lease_is_contended(build->lease))
        was_waited_for = true;
    return was_waited_for || cached_has_waited();
}

void deferred_store(struct program *program, struct build *build)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct waiting *waiting = NULL;
    cached_report_built(&build->cached, NULL);
    deferred_watch_exit();
    if (build->driver->traits->binary_is_cheap || !driver_is_usable() ||
        has_company(&build->cached) ||
        !snapshot_would_be_executable(program->handle, build->devices) ||
        !(waiting = calloc(1, sizeof(*waiting)))) {
        store(program, build);
        return;
    }

    pthread_once(&once, prepare_to_wait);
    cached_release(&build->cached);
    program->unstored = build;
    program->store_unstored = deferred_finish;
    waiting->handle = program->handle;
    waiting->driver = build->driver;
    waiting->key = build->key;
    pthread_mutex_lock(&queue_lock);
    DL_APPEND(queue, waiting);
    pthread_mutex_unlock(&queue_lock);
}

/* A launch counts as being inside the driver, because PoCL may compile during one. */
cl_int layer_enqueue_kernel(cl_command_queue commands, cl_kernel kernel, cl_uint dimensions,
                            const size_t *offset, const size_t *global_size,
                            const size_t *local_size, cl_uint wait_count, const cl_event *wait_list,
                            cl_event *ret_event)
{
    INSIDE_DRIVER;
    return next_layer->clEnqueueNDRangeKernel(commands, kernel, dimensions, offset, global_size,
                                              local_size, wait_count, wait_list, ret_event);
}
