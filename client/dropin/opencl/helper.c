#include "client/dropin/opencl/helper.h"

#include "client/dropin/core/lock.h"
#include "client/dropin/opencl/detach.h"

#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define NO_HELPER "jitc's helper cannot be run"
#define ADOPTS_ORPHANS "the program would inherit jitc's helper; use jitcctl run --wait"

/* A helper that takes nothing for this long is given up on. */
#define SEND_TIMEOUT_S 2

DEFINE_LOCK(helper)
static int connection = -1;
static struct stat connection_status;
static pid_t connected_process;
static uint64_t last_id;

static const char *start_helper(int *ret_socket)
{
    if (detach_is_noticed())
        return ADOPTS_ORPHANS;

    CLEANUP(arena_free) struct arena arena = { 0 };
    Dl_info self;
    if (!dladdr(&connection, &self))
        return NO_HELPER;
    const char *path =
        arena_printf(&arena, "%.*s" HELPER_FILE, (int)(basename(self.dli_fname) - self.dli_fname),
                     self.dli_fname);
    const char *const *variables = (const char *const *)environ;
    char **environment = job_environment(variables, variables ? names_count(variables) : 0, &arena);
    *ret_socket = arena.failed ? -1 : detach_start(path, environment);
    return *ret_socket < 0 ? NO_HELPER : NULL;
}

/* The application may have closed the descriptor and reused its number, or may have forked. */
static bool is_connected(void)
{
    struct stat status;
    if (fstat(connection, &status) < 0 || status.st_dev != connection_status.st_dev ||
        status.st_ino != connection_status.st_ino)
        connection = -1;
    else if (connected_process != getpid())
        closep(&connection);
    return connection >= 0;
}

/* Sends @job to the process's helper, if there is one. */
static bool send_job(const struct helper_job *job)
{
    lock_helper();
    if (is_connected() && !job_send(connection, &job_schema, job))
        closep(&connection);
    bool was_sent = connection >= 0;
    unlock_helper();
    return was_sent;
}

static void restore_cancelling(const int *state)
{
    pthread_setcancelstate(*state, NULL);
}

/* A thread that was cancelled in here would leave the lock taken. */
#define UNCANCELLABLE                                                                              \
    CLEANUP(restore_cancelling) int cancel_state = PTHREAD_CANCEL_ENABLE;                          \
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state)

const char *helper_keep_job(struct helper_job *job)
{
    UNCANCELLABLE;
    job->step = JOB_KEEP;
    job->id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
    if (send_job(job))
        return NULL;

    /* The helper is started outside the lock, because dladdr() takes the dynamic linker's. If two
     * threads start one at once, the second closes its connection again. */
    CLEANUP(closep) int started = -1;
    const char *reason = start_helper(&started);
    if (reason)
        return reason;
    setsockopt(started, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ .tv_sec = SEND_TIMEOUT_S },
               sizeof(struct timeval));
    lock_helper();
    if (!is_connected() && fstat(started, &connection_status) == 0) {
        connection = MOVE_FD(started);
        connected_process = getpid();
    }
    unlock_helper();
    return send_job(job) ? NULL : NO_HELPER;
}

void helper_start_job(uint64_t id)
{
    UNCANCELLABLE;
    if (id > 0)
        send_job(&(struct helper_job){ .id = id, .step = JOB_START });
}

void helper_give_way(const struct digest *key)
{
    UNCANCELLABLE;
    if (__atomic_load_n(&last_id, __ATOMIC_RELAXED) > 0)
        send_job(&(struct helper_job){ .step = JOB_GIVE_WAY, .key = *key });
}

const char *helper_ask(struct helper_job *job, struct arena *arena, struct snapshot *ret_snapshot)
{
    UNCANCELLABLE;
    CLEANUP(closep) int socket = -1;
    const char *reason = start_helper(&socket);
    if (reason)
        return reason;

    struct job_answer answer;
    job->step = JOB_ANSWER;
    if (!job_send(socket, &job_schema, job) ||
        !job_receive(socket, &job_answer_schema, arena, &answer))
        return NO_HELPER;
    if (*answer.reason)
        return answer.reason;
    return schema_decode(&snapshot_schema, answer.snapshot, arena, ret_snapshot) < 0
               ? REASON_NO_BINARY
               : NULL;
}
