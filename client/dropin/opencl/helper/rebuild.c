#include "client/dropin/opencl/helper/rebuild.h"

#include "client/dropin/opencl/driver.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#define MAX_DEVICES 256

#define TICK_US (100 * US_PER_MS)
#define IDLE_TICK_US 500 /* the watchdog's own work is well below this */
#define STALLED_TICKS 30

/* The watchdog ends the process after a run of ticks in which it used no CPU. Ticks that come while
 * it waits for a processor or a disk merge into one, so only a sleep gives such a run. A tick does
 * not count while the process has a child, such as the linker. */
static void on_tick(UNUSED int number)
{
    static uint64_t last_us;
    static unsigned idle_ticks;
    int saved_errno = errno;
    siginfo_t child;
    uint64_t used_us = clock_us(CLOCK_PROCESS_CPUTIME_ID);
    bool is_idle = used_us - last_us < IDLE_TICK_US &&
                   waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0;
    last_us = used_us;
    idle_ticks = is_idle ? idle_ticks + 1 : 0;
    if (idle_ticks == STALLED_TICKS)
        _exit(REBUILD_STALLED);
    errno = saved_errno;
}

/* The driver's threads have started by now, with the signal blocked, so ticks come to this one. */
static void start_watchdog(void)
{
    const struct timeval tick = { .tv_usec = TICK_US };
    sigset_t none;
    sigemptyset(&none);
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_tick, .sa_flags = SA_RESTART }, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){ tick, tick }, NULL);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
}

/* This process leaves no core, ends with the helper, and is the first to go if memory runs out. */
static void become_expendable(void)
{
    CLEANUP(closep) int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    (void)!write(score, "1000", strlen("1000"));

    /* PR_SET_DUMPABLE is needed too, because RLIMIT_CORE is ignored where cores go to a program. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* The driver is loaded without an ICD loader, which would start all the other drivers too. */
static cl_platform_id load_driver(const struct helper_job *job)
{
    void *library = NULL;
    for (size_t i = 0; i < job->library_count; i++)
        library = dlopen(job->libraries[i], RTLD_LAZY);

    void *(*find)(const char *) = library ? dlsym(library, "clGetExtensionFunctionAddress") : NULL;
    __typeof__(clGetPlatformIDs) *list = find ? find("clIcdGetPlatformIDsKHR") : NULL;
    cl_platform_id platform;
    if (!list || list(1, &platform, NULL) != CL_SUCCESS)
        return NULL;
    next_layer = *(const cl_icd_dispatch *const *)platform;
    return platform;
}

/* Finds devices that are like the application's, in a driver that is steered as its was. */
static bool find_devices(const struct helper_job *job, cl_device_id *ret_ids)
{
    cl_platform_id platform = load_driver(job);
    cl_device_id all[MAX_DEVICES] = { 0 };
    if (!platform || next_layer->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, all,
                                                NULL) != CL_SUCCESS)
        return false;

    size_t found = 0;
    for (size_t wanted = 0; wanted < job->device_count; wanted++) {
        for (size_t i = 0; i < MAX_DEVICES && found == wanted; i++) {
            struct digest digest = all[i] ? driver_identify_device(all[i]) : (struct digest){ 0 };
            if (all[i] && digest_equal(&digest, &job->devices[wanted]))
                ret_ids[found++] = MOVE(all[i]);
        }
    }
    struct digest state;
    const struct conditions *conditions = &job->ticket.conditions;
    return found == job->device_count &&
           conditions_state(driver_of(ret_ids[0])->compiler, conditions, &state) == 0 &&
           digest_equal(&state, &conditions->state);
}

static cl_program build_again(const struct helper_job *job, cl_context context,
                              struct devices devices)
{
    if (job->object_count > 0)
        return snapshot_link(job->objects, job->object_count, context, devices, job->options);

    cl_program program = next_layer->clCreateProgramWithSource(
        context, 1, (const char *[]){ job->source.data }, &job->source.size, NULL);
    return next_layer->clBuildProgram(program, 0, NULL, job->options, NULL, NULL) == CL_SUCCESS
               ? program
               : NULL;
}

static bool take_and_prove(const struct helper_job *job, cl_context context, struct devices devices,
                           struct arena *arena, struct snapshot *ret_snapshot)
{
    cl_program program = build_again(job, context, devices);
    if (!program || !snapshot_take(program, devices, arena, ret_snapshot))
        return false;

    cl_program loaded = snapshot_load(ret_snapshot, context, devices, job->options);
    for (size_t i = 0; loaded && i < ret_snapshot->kernel_count; i++) {
        cl_kernel kernel = next_layer->clCreateKernel(loaded, ret_snapshot->kernels[i].name, NULL);
        if (!kernel)
            return false;
        next_layer->clReleaseKernel(kernel);
    }

    /* Where its cache is turned off, PoCL removes a program's files when that is released. */
    if (loaded)
        next_layer->clReleaseProgram(loaded);
    next_layer->clReleaseProgram(program);
    return loaded;
}

enum rebuild_status rebuild(void)
{
    static struct arena arena;
    static struct buffer input, output;
    struct helper_job job;
    become_expendable();
    if (buffer_read_fd(&input, REBUILD_FD, SSIZE_MAX) < 0 ||
        schema_decode(&job_schema, buffer_span(&input), &arena, &job) < 0)
        return REBUILD_FAILED;
    job.options = job.has_options ? job.options : NULL;

    /* valgrind has changed the variables that this process was started with. */
    environ = job_environment(job.environment, job.variable_count, &arena);

    /* PoCL would make its cache directory again, after a job script has cleaned up. */
    const char *cache = getenv("POCL_CACHE_DIR");
    cl_device_id *ids = ARENA_NEW(&arena, cl_device_id, job.device_count);
    if (arena.failed || (!string_is_empty(cache) && access(cache, F_OK) < 0))
        return REBUILD_FAILED;

    sigset_t ticks;
    sigemptyset(&ticks);
    sigaddset(&ticks, SIGALRM);
    pthread_sigmask(SIG_SETMASK, &ticks, NULL);
    if (!find_devices(&job, ids))
        return REBUILD_OTHER_DRIVER;
    struct devices devices = { ids, (cl_uint)job.device_count };
    cl_context context = next_layer->clCreateContext(NULL, devices.count, ids, NULL, NULL, NULL);
    start_watchdog();

    struct snapshot snapshot;
    if (!context || !take_and_prove(&job, context, devices, &arena, &snapshot))
        return REBUILD_FAILED;
    schema_encode(&snapshot_schema, &snapshot, &output);
    return !output.failed && ftruncate(REBUILD_FD, 0) == 0 &&
                   pwrite(REBUILD_FD, output.data, output.size, 0) == (ssize_t)output.size
               ? REBUILD_DONE
               : REBUILD_FAILED;
}
