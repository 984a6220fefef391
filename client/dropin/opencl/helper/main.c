/* jitc-opencl-helper: stores the builds of one application; see ../deferred.h.
 *
 * This process keeps the jobs, and runs at the application's priority so that it always answers. It
 * has them done one at a time, each by a process of rebuild.c, and ends when the application has
 * ended and no job is left.
 *
 * It holds the lease on each job that is due. A job that someone waits for goes first, at normal
 * priority. If that takes much longer than the build did, the helper gives way. */
#include "client/dropin/core/service.h"
#include "client/dropin/opencl/detach.h"
#include "client/dropin/opencl/helper/leases.h"
#include "client/dropin/opencl/helper/rebuild.h"
#include "client/dropin/opencl/helper_name.h"
#include "proto/limits.h"
#include "proto/wire/socket.h"

#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <utlist.h>

/* The deadlines are long because PoCL takes minutes to compile hashcat's kernels. */
#define DEADLINE_US (900 * US_PER_S)
#define IDLE_DEADLINE_US (4 * DEADLINE_US)
#define DEADLINE_POLL_MS 1000

/* Someone waits for twice the time of the build, and at least while the worker uses this much CPU
 * time. A busy machine would slow that someone's own build too, so the clock allows a multiple. */
#define PATIENCE_US US_PER_S
#define PATIENCE_ON_CLOCK 10
#define PATIENCE_POLL_MS 50

#define REASON_STALLED "the driver stalls on the binary"

struct task {
    struct helper_job job;
    struct arena arena;
    enum urgency { KEPT, IDLE, URGENT, WANTED } urgency; /* only urgency_of() gives the last */
    uint32_t lease;                                      /* 0 if it has none */
    bool has_given_way;                                  /* it takes no lease any more */
    uint64_t wanted_us; /* since when someone waits for its lease, or 0 */
    uint64_t patience_spent_us;
    struct task *prev, *next;
};

static struct task *tasks;
static int application = STDIN_FILENO; /* -1 once it has ended */
static ARRAY(int) waiters;             /* the connections of `jitcctl wait` */

static struct worker {
    struct task *task; /* NULL if no process is at work */
    pid_t pid;
    int file;
    enum urgency urgency;
    uint64_t deadline_us;
    uint64_t used_us; /* its CPU time at the last look */
} worker = { .file = -1 };

static enum urgency urgency_of(const struct task *task)
{
    return task->wanted_us ? WANTED : task->urgency;
}

static void give_way(struct task *task)
{
    leases_drop(task->lease);
    task->lease = 0;
    task->has_given_way = true;
    task->wanted_us = 0;
}

/* The worker is reaped later, since at idle priority even its end may have to wait. */
static void stop_worker(void)
{
    if (worker.pid > 0)
        kill(worker.pid, SIGKILL);
    closep(&worker.file);
    worker = (struct worker){ .file = -1 };
}

static void drop(struct task *task)
{
    if (task == worker.task)
        stop_worker();
    leases_drop(task->lease);
    DL_DELETE(tasks, task);
    arena_free(&task->arena);
    free(task);
}

/* Ends @task with its @snapshot, or with the @reason why there is none. */
static void finish(struct task *task, struct span snapshot, const char *reason)
{
    struct helper_job *job = &task->job;
    if (job->step == JOB_ANSWER)
        job_send(application, &job_answer_schema, &(struct job_answer){ reason, snapshot });
    else if (reason || (reason = cached_store_ticket(&job->ticket, snapshot)))
        service_report(EVENT_UNSTORED, job->ticket.entry.target, reason);
    drop(task);

    /* Staying in the build's directory would keep its file system busy. */
    (void)!chdir("/");
}

static bool spawn_worker(struct task *task)
{
    const struct helper_job *job = &task->job;
    CLEANUP(buffer_free) struct buffer encoded = { 0 };
    schema_encode(&job_schema, job, &encoded);
    worker.file = memfd_create("jitc-job", MFD_CLOEXEC);
    char **environment = job_environment(job->environment, job->variable_count, &task->arena);
    CLEANUP(freep) char *self = realpath("/proc/self/exe", NULL);
    if (!environment || !self || encoded.failed ||
        pwrite(worker.file, encoded.data, encoded.size, 0) != (ssize_t)encoded.size)
        return false;

    /* valgrind shows a program another processor than the real one, and PoCL compiles for that. */
    char *under_valgrind[] = { "valgrind", "--tool=none",    "--vgdb=no", "--log-fd=-1",
                               self,       REBUILD_ARGUMENT, NULL };
    char **arguments = job->is_under_valgrind ? under_valgrind : under_valgrind + 4;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, worker.file, REBUILD_FD)
                    ?: posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDIN_FILENO)
                    ?: posix_spawnp(&worker.pid, arguments[0], &actions, NULL, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    return !error;
}

static void set_worker_urgency(enum urgency urgency)
{
    if (urgency == worker.urgency)
        return;
    worker.urgency = urgency;
    worker.deadline_us = now_us() + (urgency == IDLE ? IDLE_DEADLINE_US : DEADLINE_US);
    if (urgency == IDLE)
        sched_setscheduler(worker.pid, SCHED_IDLE, &(struct sched_param){ 0 });
}

static void start(struct task *task)
{
    struct helper_job *job = &task->job;
    worker.task = task;
    const char *reason = chdir(job->directory) < 0 ? "the working directory is gone"
                                                   : cached_check_ticket(&job->ticket);
    if (reason || !spawn_worker(task))
        finish(task, span_of("", 0), reason ?: REASON_NO_BINARY);
    else
        set_worker_urgency(urgency_of(task));
}

static const char *reason_for(int status)
{
    switch (WIFEXITED(status) ? WEXITSTATUS(status) : REBUILD_FAILED) {
    case REBUILD_DONE:
        return NULL;
    case REBUILD_STALLED:
        return REASON_STALLED;
    case REBUILD_OTHER_DRIVER:
        return "jitc's helper does not get the same driver and device";
    default:
        return REASON_NO_BINARY;
    }
}

/* Reaps all that have ended. Returns whether the present worker is among them. */
static bool reap(int *ret_status)
{
    for (pid_t pid; (pid = waitpid(-1, ret_status, WNOHANG)) > 0;)
        if (pid == worker.pid)
            return true;
    return false;
}

static void check_worker(void)
{
    int status;
    CLEANUP(buffer_free) struct buffer snapshot = { 0 };
    if (reap(&status)) {
        worker.pid = 0;
        const char *reason = reason_for(status);
        if (!reason && (lseek(worker.file, 0, SEEK_SET) < 0 ||
                        buffer_read_fd(&snapshot, worker.file, LIMIT_RECORD_BYTES) < 0))
            reason = REASON_NO_BINARY;
        finish(worker.task, buffer_span(&snapshot), reason);
    } else if (worker.task && now_us() > worker.deadline_us) {
        finish(worker.task, buffer_span(&snapshot), REASON_STALLED);
    }
}

static void on_wanted(uint32_t lease)
{
    struct task *task;
    DL_FOREACH (tasks, task)
        if (task->lease == lease && !task->wanted_us)
            task->wanted_us = now_us();
}

/* How much patience the time since the last call has cost those who wait. */
static uint64_t patience_spent(void)
{
    static uint64_t last_us;
    uint64_t before_us = last_us, used_before_us = worker.used_us;
    clockid_t clock;
    last_us = now_us();
    if (worker.pid > 0 && clock_getcpuclockid(worker.pid, &clock) == 0)
        worker.used_us = MAX(clock_us(clock), used_before_us);
    return MAX(worker.used_us - used_before_us, (last_us - before_us) / PATIENCE_ON_CLOCK);
}

/* Whoever has waited in vain for one job is likely to want the others next, so all give way. */
static void tend_leases(void)
{
    struct task *task;
    uint64_t spent_us = patience_spent();
    bool is_too_slow = false;
    DL_FOREACH (tasks, task) {
        task->patience_spent_us += task->wanted_us ? spent_us : 0;
        is_too_slow |= task->wanted_us && task->patience_spent_us > PATIENCE_US &&
                       now_us() - task->wanted_us > 2 * task->job.ticket.entry.compile_us;
    }
    DL_FOREACH (tasks, task) {
        const struct entry *entry = &task->job.ticket.entry;
        if (task->urgency == KEPT || task->job.step != JOB_KEEP)
            continue;
        if (is_too_slow)
            give_way(task);
        else if (!task->lease && !task->has_given_way)
            task->lease =
                leases_take(entry, PATIENCE_ON_CLOCK * PATIENCE_US + 2 * entry->compile_us);
    }
}

/* Starts the most urgent task, unless one as urgent is under way. Leaving idle priority takes a
 * privilege, so the worker is replaced; the driver's cache has the kernels that it has finished. */
static void schedule(void)
{
    if (worker.urgency > IDLE)
        set_worker_urgency(urgency_of(worker.task));
    for (;;) {
        struct task *task, *best = NULL;
        DL_FOREACH (tasks, task)
            if (urgency_of(task) > (best ? urgency_of(best) : KEPT))
                best = task;
        while ((!best || urgency_of(best) < URGENT) && waiters.count > 0)
            close(waiters.items[--waiters.count]);
        if (!best || urgency_of(best) <= worker.urgency)
            return;
        stop_worker();
        start(best);
    }
}

static void raise_all(enum urgency urgency)
{
    struct task *task;
    DL_FOREACH (tasks, task)
        task->urgency = task->urgency > urgency ? task->urgency : urgency;
}

/* Takes over @added. Of two jobs for one key, only the later can have the files as they are now. */
static void add(struct task *added)
{
    const struct helper_job *job = &added->job;
    struct task *task, *next;
    added->urgency = job->step == JOB_ANSWER ? URGENT : KEPT;
    DL_FOREACH_SAFE (tasks, task, next) {
        if (task->urgency == KEPT && job->step == JOB_START && task->job.id == job->id)
            task->urgency = IDLE;
        else if (job->step == JOB_GIVE_WAY && digest_equal(&task->job.key, &job->key))
            give_way(task);
        else if (task->urgency < URGENT && job->step == JOB_KEEP && task != worker.task &&
                 digest_equal(&task->job.ticket.entry.key, &job->ticket.entry.key) &&
                 string_equal(task->job.directory, job->directory))
            drop(task);
    }
    DL_APPEND(tasks, added);
    if (job->step == JOB_START || job->step == JOB_GIVE_WAY)
        drop(added);
}

static void read_application(void)
{
    struct task *task = calloc(1, sizeof(*task));
    if (task && job_receive(application, &job_schema, &task->arena, &task->job)) {
        add(task);
        return;
    }
    if (task)
        arena_free(&task->arena);
    free(task);

    /* This closes the socket, and keeps a later descriptor from becoming standard input. */
    dup2(STDERR_FILENO, application);
    application = -1;
    if (tasks && tasks->job.step == JOB_ANSWER)
        drop(tasks);
    raise_all(IDLE);
}

static void accept_waiter(int listener)
{
    uint32_t uid;
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (socket_peer_uid(fd, &uid) == 0 && uid == geteuid() && ARRAY_ADD(&waiters, fd))
        raise_all(URGENT);
    else
        closep(&fd);
}

static int listen_for_waiters(void)
{
    struct sockaddr_un address = { AF_UNIX, "" };
    int size = snprintf(address.sun_path + 1, SOCKET_PATH_MAX, HELPER_NAME_FORMAT "%x-%" PRIx32,
                        geteuid(), getenv(GROUP_VARIABLE) ?: "", getpid(), (uint32_t)now_us());
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    socklen_t length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)size);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, length) < 0 || listen(fd, SOMAXCONN) < 0)
        closep(&fd);
    return fd;
}

static int serve(void)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    int signals = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
    int listener = listen_for_waiters();
    if (signals < 0 || listener < 0 || !detach_finish())
        return EXIT_FAILURE;

    while (application >= 0 || tasks) {
        struct pollfd events[] = { { application, POLLIN, 0 },
                                   { listener, POLLIN, 0 },
                                   { signals, POLLIN, 0 },
                                   leases_event() };
        int timeout_ms = worker.urgency == WANTED ? PATIENCE_POLL_MS : DEADLINE_POLL_MS;
        poll(events, COUNT_OF(events), worker.task ? timeout_ms : -1);

        /* A waiter counts on all the jobs that were sent before it came. */
        if (events[0].revents)
            read_application();
        else if (events[1].revents)
            accept_waiter(listener);
        (void)!read(signals, &(struct signalfd_siginfo){ 0 }, sizeof(struct signalfd_siginfo));
        check_worker();
        tend_leases();
        if (events[3].revents)
            leases_work(on_wanted);
        schedule();
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    /* The driver's exit handlers are skipped, so that a crash in one does not cost the result. */
    if (argc == 2 && string_equal(argv[1], REBUILD_ARGUMENT))
        _exit((int)rebuild());
    if (argc == 2 && *argv[1] >= '0' && *argv[1] <= '9')
        return detach_begin(argv[1]) ? serve() : EXIT_FAILURE;
    fputs(HELPER_FILE " is started by jitc's OpenCL layer, and takes no commands.\n", stderr);
    return EXIT_FAILURE;
}
