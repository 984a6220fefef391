/* The seccomp allow-list is enough by itself, since it lets no file be opened. Landlock, where the
 * kernel has it, denies the same things a second time, in case the list admits more than we think.
 */
#include "daemon/compiler/process/sandbox.h"

#include "proto/base/system.h"

#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>

DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release)

/* The headers of the systems that jitc is built on know an early Landlock, or none. */
#define LANDLOCK_CREATE_RULESET_VERSION 1

struct landlock_rights {
    uint64_t files;
    uint64_t network;
    uint64_t scopes;
};

/* Every right that each version knows. A ruleset that handles them and has no rule denies all. */
static const struct landlock_rights landlock_versions[] = {
    [1] = { .files = (1 << 13) - 1 },
    [2] = { .files = (1 << 14) - 1 },
    [3] = { .files = (1 << 15) - 1 },
    [4] = { .files = (1 << 15) - 1, .network = 3 },
    [5] = { .files = (1 << 16) - 1, .network = 3 },
    [6] = { .files = (1 << 16) - 1, .network = 3, .scopes = 3 },
};

/* Returns whether the kernel has Landlock, or a negative code. */
static int enter_landlock(void)
{
    long version = syscall(__NR_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 1)
        return false;

    const struct landlock_rights *rights =
        &landlock_versions[MIN((size_t)version, COUNT_OF(landlock_versions) - 1)];
    CLEANUP(closep)
    int ruleset = (int)syscall(__NR_landlock_create_ruleset, rights, sizeof(*rights), 0);
    if (ruleset < 0 || syscall(__NR_landlock_restrict_self, ruleset, 0) < 0)
        return negative_errno();
    return true;
}

static const int allowed_calls[] = {
    /* The descriptors that the worker has. */
    SCMP_SYS(read),
    SCMP_SYS(pread64),
    SCMP_SYS(write),
    SCMP_SYS(pwrite64),
    SCMP_SYS(writev),
    SCMP_SYS(recvfrom),
    SCMP_SYS(recvmsg),
    SCMP_SYS(sendto),
    SCMP_SYS(sendmsg),
    SCMP_SYS(poll),
    SCMP_SYS(ppoll),
    SCMP_SYS(lseek),
    SCMP_SYS(ftruncate),
    SCMP_SYS(fstat),
    SCMP_SYS(dup),
    SCMP_SYS(close),
    /* Memory and threads. */
    SCMP_SYS(brk),
    SCMP_SYS(munmap),
    SCMP_SYS(mremap),
    SCMP_SYS(mprotect),
    SCMP_SYS(madvise),
    SCMP_SYS(futex),
    SCMP_SYS(set_robust_list),
    SCMP_SYS(rseq),
    SCMP_SYS(sched_yield),
    SCMP_SYS(sched_getaffinity),
    SCMP_SYS(exit),
    SCMP_SYS(exit_group),
    /* Its own signals, identity and clocks. */
    SCMP_SYS(rt_sigaction),
    SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn),
    SCMP_SYS(sigaltstack),
    SCMP_SYS(restart_syscall),
    SCMP_SYS(getpid),
    SCMP_SYS(gettid),
    SCMP_SYS(getcwd),
    SCMP_SYS(getrusage),
    SCMP_SYS(getrandom),
    SCMP_SYS(clock_gettime),
    SCMP_SYS(gettimeofday),
    SCMP_SYS(clock_nanosleep),
    /* qsort() chooses its algorithm by this, and does not check for failure. */
    SCMP_SYS(sysinfo),
};

/* Libraries look for files that they can do without, and expect to hear that there are none. */
static const int path_calls[] = {
    SCMP_SYS(open),   SCMP_SYS(openat),     SCMP_SYS(stat),       SCMP_SYS(lstat),
    SCMP_SYS(access), SCMP_SYS(faccessat),  SCMP_SYS(readlink),   SCMP_SYS(readlinkat),
    SCMP_SYS(statx),  SCMP_SYS(faccessat2), SCMP_SYS(newfstatat),
};

#define NO_SUCH_FILE SCMP_ACT_ERRNO(ENOENT)
#define BITS_ARE(argument, mask, value) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value)

static int add_conditional_rules(scmp_filter_ctx filter)
{
    const struct {
        int call;
        uint32_t action;
        struct scmp_arg_cmp condition;
    } rules[] = {
        /* Threads, and not processes. */
        { SCMP_SYS(clone), SCMP_ACT_ALLOW, BITS_ARE(0, CLONE_THREAD, CLONE_THREAD) },
        /* Shared mappings and stacks would escape the memory cap. */
        { SCMP_SYS(mmap), SCMP_ACT_ALLOW, BITS_ARE(3, MAP_TYPE | MAP_GROWSDOWN, MAP_PRIVATE) },
        /* abort() signals its own thread. */
        { SCMP_SYS(tgkill), SCMP_ACT_ALLOW, SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid(), 0) },
    };
    int r = 0;
    for (size_t i = 0; r == 0 && i < COUNT_OF(rules); i++)
        r = seccomp_rule_add_array(filter, rules[i].action, rules[i].call, 1, &rules[i].condition);
    return r;
}

static int add_rules(scmp_filter_ctx filter, uint32_t action, const int *calls, size_t count)
{
    int r = 0;
    for (size_t i = 0; r == 0 && i < count; i++)
        r = seccomp_rule_add(filter, action, calls[i], 0);
    return r;
}

/* Other calls fail as if the kernel lacked them, which is what makes glibc fall back from clone3(),
 * whose flags a filter cannot see, to clone(). */
static int enter_seccomp(void)
{
    CLEANUP(seccomp_releasep) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    if (!filter)
        return -ENOMEM;

    /* Some kernels would otherwise turn off speculative stores, which slows the compiler down. */
    int r = seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
    if (r == 0)
        r = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
    if (r == 0)
        r = add_rules(filter, SCMP_ACT_ALLOW, allowed_calls, COUNT_OF(allowed_calls));
    if (r == 0)
        r = add_rules(filter, NO_SUCH_FILE, path_calls, COUNT_OF(path_calls));
    if (r == 0)
        r = add_conditional_rules(filter);
    return r == 0 ? seccomp_load(filter) : r;
}

int sandbox_enter(const char **ret_description)
{
    /* A core file would hold a user's source, and a process that cannot dump one cannot be traced
     * by its own uid either. */
    if (chdir("/") < 0 || setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) < 0 ||
        prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return negative_errno();

    int has_landlock = enter_landlock();
    if (has_landlock < 0)
        return has_landlock;
    int r = enter_seccomp();
    if (r < 0)
        return r;

    *ret_description =
        has_landlock ? "seccomp and Landlock" : "seccomp (the kernel has no Landlock)";
    return 0;
}
