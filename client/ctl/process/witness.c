#include "client/ctl/process/witness.h"

#include "proto/base/buffer.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define NAME "signal-witness"
/* Slurm and systemd signal a job's processes one after another. */
#define SPREAD_NS (20 * 1000 * 1000)
#define ANSWER_MS 2000

/* Whoever signals jitcctl by its name, its command line or its file must not find the witness. */
static void rename_process(void)
{
    CLEANUP(buffer_free) struct buffer arguments = { 0 };
    buffer_read_file(&arguments, "/proc/self/cmdline", 64 * MIB);
    if (arguments.size > 0)
        strncpy(program_invocation_name, NAME, arguments.size - 1);
    prctl(PR_SET_NAME, NAME);
    prctl(PR_SET_DUMPABLE, 0);
}

static _Noreturn void answer(int socket)
{
    rename_process();
    for (siginfo_t asked, got; read(socket, &asked, sizeof(asked)) == sizeof(asked);) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, asked.si_signo);
        bool has_seen = sigtimedwait(&only, &got, &(struct timespec){ 0, SPREAD_NS }) > 0 &&
                        got.si_code == asked.si_code && got.si_pid == asked.si_pid;
        send(socket, &has_seen, sizeof(has_seen), MSG_NOSIGNAL);
    }
    _exit(0);
}

struct witness witness_start(void)
{
    int ends[2] = { -1, -1 };
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(ends[0]);
        answer(ends[1]);
    }
    closep(&ends[1]);
    if (pid < 0)
        closep(&ends[0]);
    return (struct witness){ pid < 0 ? 0 : pid, ends[0] };
}

/* One that has died may have been reaped with the orphans, and its number be another's by now. */
static bool is_alive(const struct witness *witness)
{
    return witness->pid != 0 && waitpid(witness->pid, NULL, WNOHANG) == 0;
}

void witness_stop(struct witness *witness)
{
    if (is_alive(witness) && kill(witness->pid, SIGKILL) == 0)
        waitpid(witness->pid, NULL, 0);
    closep(&witness->socket);
    witness->pid = 0;
}

bool witness_has_seen(struct witness *witness, const siginfo_t *info)
{
    bool has_seen = false;
    if (!is_alive(witness) || kill(witness->pid, SIGCONT) < 0 ||
        send(witness->socket, info, sizeof(*info), MSG_NOSIGNAL) < 0 ||
        poll(&(struct pollfd){ witness->socket, POLLIN, 0 }, 1, ANSWER_MS) <= 0 ||
        read(witness->socket, &has_seen, sizeof(has_seen)) <= 0)
        witness_stop(witness);
    return has_seen;
}
