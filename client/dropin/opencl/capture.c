#include "client/dropin/opencl/capture.h"

#include "client/dropin/core/reasons.h"
#include "client/dropin/opencl/clone.h"

#define NO_BINARY "the driver gives no usable binary"

/* How long to wait for other threads' builds to end, and then for a child that does not stall. */
#define PATIENCE_S 10
#define MAX_IDLE_STALLS 4

static pthread_rwlock_t turns = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pid_t turns_process; /* the child of a fork may find the lock taken */
static __thread bool has_turn;

__attribute__((constructor)) static void claim_turns(void)
{
    turns_process = getpid();
}

/* A thread may have its turn already, because a callback from within a build can make any call. */
static bool needs_turn(void)
{
    return !has_turn && turns_process == getpid();
}

bool capture_enter_compiler(void)
{
    bool entered = needs_turn() && pthread_rwlock_rdlock(&turns) == 0;
    has_turn |= entered;
    return entered;
}

void capture_leave_compiler(const bool *entered)
{
    if (*entered) {
        has_turn = false;
        pthread_rwlock_unlock(&turns);
    }
}

/* The wait is bounded, since another build's callback may be waiting for this thread. */
static bool keep_compiler_idle(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += PATIENCE_S;
    bool entered =
        needs_turn() && pthread_rwlock_clockwrlock(&turns, CLOCK_MONOTONIC, &deadline) == 0;
    has_turn |= entered;
    return entered;
}

struct capture {
    cl_program handle;
    struct build *build;
};

static bool take(cl_program handle, struct build *build)
{
    return snapshot_take(handle, build->devices, &build->cached.arena, &build->snapshot);
}

/* Runs in the child. It releases nothing, because PoCL may then delete the parent's files. */
static bool take_and_prove(void *context, struct buffer *out)
{
    const struct capture *capture = context;
    struct build *build = capture->build;
    if (!take(capture->handle, build))
        return false;

    cl_program loaded =
        snapshot_load(&build->snapshot, build->context, build->devices, build->options);
    for (size_t i = 0; loaded && i < build->snapshot.kernel_count; i++)
        if (!next_layer->clCreateKernel(loaded, build->snapshot.kernels[i].name, NULL))
            return false;
    schema_encode(&snapshot_schema, &build->snapshot, out);
    return loaded;
}

static int64_t time_of_other_threads_us(void)
{
    return (int64_t)(clock_us(CLOCK_PROCESS_CPUTIME_ID) - clock_us(CLOCK_THREAD_CPUTIME_ID));
}

/* Not every holder of a lock takes turns: PoCL's own threads compile for launches. So a child that
 * stalls is followed by another, for as long as other threads are using the CPU. */
static int run_until_unstalled(struct capture *capture, struct buffer *out)
{
    CLEANUP(capture_leave_compiler) UNUSED const bool entered = keep_compiler_idle();
    uint64_t deadline_us = now_us() + PATIENCE_S * US_PER_S;
    for (unsigned idle_stalls = 0;;) {
        int64_t before_us = time_of_other_threads_us();
        int r = clone_run(take_and_prove, capture, out);
        bool others_ran = time_of_other_threads_us() - before_us > (int64_t)US_PER_MS;
        idle_stalls = others_ran ? 0 : idle_stalls + 1;
        if (r != -EDEADLK || idle_stalls == MAX_IDLE_STALLS || now_us() > deadline_us)
            return r;
    }
}

static const char *take_in_child(cl_program handle, struct build *build)
{
    CLEANUP(buffer_free) struct buffer encoded = { 0 };
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int r = run_until_unstalled(&(struct capture){ handle, build }, &encoded);
    pthread_setcancelstate(cancel_state, NULL);
    if (r == -EDEADLK)
        return "the driver stalls on the binary";
    if (r < 0)
        return NO_BINARY;

    struct arena *arena = &build->cached.arena;
    struct span bytes = span_of(arena_copy(arena, encoded.data, encoded.size), encoded.size);
    return bytes.data && schema_decode(&snapshot_schema, bytes, arena, &build->snapshot) == 0
               ? NULL
               : REASON_NO_MEMORY;
}

const char *capture_snapshot(cl_program handle, struct build *build)
{
    if (build->driver->traits->binary_is_risky)
        return take_in_child(handle, build);
    return take(handle, build) ? NULL : NO_BINARY;
}
