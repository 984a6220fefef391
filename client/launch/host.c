/* The host device: a module is a shared object, and threads share out the work-groups. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "client/launch/device.h"
#include "client/launch/guarded.h"
#include "client/launch/work_group.h"
#include "proto/abi/printf_format.h"

#define PRINTF_CAPACITY MIB
#define SIGNAL_STACK_SIZE (128 * KIB)
#define THREADS_MAX 256
/* A stack has this much room beyond the private variables, for spills, libc and recursion. */
#define STACK_SLACK (256 * KIB)
#define DYNAMIC_STACK_SLACK (8 * MIB)

struct run {
    const jitc_kernel *kernel;
    struct work_group_plan plan;
    uint64_t group_count;
    atomic_uint_fast64_t next_group;
    atomic_int status; /* whoever sets this first also sets @fault */
    char *fault;
};

static const int fault_signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE };
static struct sigaction earlier_actions[NSIG];
static atomic_bool catching_faults;

static void on_fault(int number, siginfo_t *signal, void *context)
{
    bool sent = signal->si_code <= 0;
    if (!sent)
        work_group_fault(signal);

    const struct sigaction *earlier = &earlier_actions[number];
    if (earlier->sa_flags & SA_SIGINFO) {
        earlier->sa_sigaction(number, signal, context);
    } else if (earlier->sa_handler != SIG_DFL && earlier->sa_handler != SIG_IGN) {
        earlier->sa_handler(number);
    } else if (!sent || earlier->sa_handler == SIG_DFL) {
        /* The signal is blocked until this handler returns, and then ends the process. */
        sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
        raise(number);
    }
}

void jitc_launch_catch_faults(void)
{
    if (atomic_exchange(&catching_faults, true))
        return;

    struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK };
    for (size_t i = 0; i < COUNT_OF(fault_signals); i++)
        sigaction(fault_signals[i], &action, &earlier_actions[fault_signals[i]]);
}

static void run_groups(struct run *run)
{
    struct work_group *group = work_group_new(&run->plan);
    int r = group ? 0 : -ENOMEM;
    for (uint64_t i; r == 0 && run->status == 0 && (i = run->next_group++) < run->group_count;)
        r = work_group_run(group, i);

    if (r < 0 && atomic_compare_exchange_strong(&run->status, &(int){ 0 }, r) && r == -EFAULT)
        run->fault = work_group_describe_fault(group, run->kernel->name);
    work_group_free(group);
}

/* The signal handler needs a stack of its own, since a kernel may overflow its stack. */
static void *run_thread(void *run)
{
    stack_t earlier;
    stack_t stack = { .ss_size = SIGNAL_STACK_SIZE };
    stack.ss_sp = catching_faults ? guarded_new(stack.ss_size) : NULL;
    bool installed = stack.ss_sp && sigaltstack(&stack, &earlier) == 0;

    run_groups(run);

    if (installed)
        sigaltstack(&earlier, NULL);
    guarded_free(stack.ss_sp, stack.ss_size);
    return NULL;
}

/* A thread that cannot be started only leaves more for the others. */
static void run_threads(struct run *run, uint64_t wanted)
{
    pthread_t threads[THREADS_MAX];
    size_t started = 0;
    while (started + 1 < MIN(wanted, THREADS_MAX) &&
           pthread_create(&threads[started], NULL, run_thread, run) == 0)
        started++;

    run_thread(run);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}

static struct work_group_plan plan_groups(const struct dispatch *dispatch, host_kernel *entry)
{
    struct work_group_plan plan = {
        .kernel = entry,
        .arguments = dispatch->arguments,
        .context.dimensions = dispatch->dimensions,
        .static_local_size = dispatch->kernel->local_memory,
        .dynamic_local_size = dispatch->dynamic_local_size,
        .stack_size = dispatch->kernel->private_memory +
                      (dispatch->kernel->dynamic_stack ? DYNAMIC_STACK_SLACK : STACK_SLACK),
    };
    for (size_t i = 0; i < 3; i++) {
        plan.context.global_offset[i] = dispatch->global_offset[i];
        plan.context.group_count[i] = dispatch->group_count[i];
        plan.context.local_size[i] = dispatch->local_size[i];
    }
    return plan;
}

static int print_output(const jitc_program *program, const uint32_t *buffer, size_t size, FILE *to)
{
    if (buffer[0] == 0)
        return 0;

    CLEANUP(freep) char *text = NULL;
    size_t length;
    int r = jitc_printf_decode(program, buffer, size, &text, &length);
    if (r == 0 && fwrite(text, 1, length, to) != length)
        r = negative_errno();
    return r < 0 ? launch_fail(r, "cannot print the kernel's output: %s", strerror(-r)) : 0;
}

static int host_run(const jitc_module *module, const struct dispatch *dispatch)
{
    const jitc_launch_request *request = dispatch->request;
    host_kernel *entry = (host_kernel *)dlsym(module->handle, dispatch->kernel->symbol);
    if (!entry)
        return launch_fail(-ENOEXEC, "%s", dlerror());

    uint32_t capacity = request->printf_capacity ? request->printf_capacity : PRINTF_CAPACITY;
    if (module->program->printf_format_count == 0)
        capacity = 0;
    size_t printf_size = PRINTF_HEADER_SIZE + (size_t)capacity;
    CLEANUP(freep) uint32_t *printf_buffer = calloc(1, printf_size);
    if (!printf_buffer)
        return launch_fail(-ENOMEM, "out of memory");
    printf_buffer[1] = capacity;

    uint32_t dropped = 0;
    const uint64_t *count = dispatch->group_count;
    struct run run = { .kernel = dispatch->kernel,
                       .plan = plan_groups(dispatch, entry),
                       .group_count = count[0] * count[1] * count[2] };
    run.plan.context.printf_buffer = printf_buffer;
    run.plan.context.printf_dropped = &dropped;
    run_threads(&run, MIN(request->threads, run.group_count));

    if (request->printf_dropped)
        *request->printf_dropped = dropped;
    int r = print_output(module->program, printf_buffer, printf_size,
                         request->printf_output ? request->printf_output : stdout);
    if (run.status < 0)
        r = launch_fail(run.status, "%s", run.fault ? run.fault : "out of memory");
    free(run.fault);
    return r;
}

/* dlopen() knows an object by its path, so the descriptor stays open to keep that path unique. */
static int host_load(jitc_module *module, struct span binary)
{
    CLEANUP(closep) int fd = memfd_create("jitc-module", MFD_CLOEXEC);
    if (fd < 0 || write(fd, binary.data, binary.size) != (ssize_t)binary.size)
        return launch_fail(negative_errno(), "cannot hold the module in memory: %m");

    char path[sizeof("/proc/self/fd/2147483647")];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    module->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!module->handle)
        return launch_fail(-ENOEXEC, "cannot load the binary on the host: %s", dlerror());
    module->fd = MOVE_FD(fd);
    return 0;
}

static void host_unload(jitc_module *module)
{
    dlclose(module->handle);
    close(module->fd);
}

static int host_open(jitc_device *device)
{
    strcpy(device->name, "host");
    strcpy(device->target, "host");
    return 0;
}

static char *memory_of(const jitc_buffer *buffer)
{
    return (char *)(uintptr_t)buffer->address;
}

static int host_allocate(jitc_buffer *buffer)
{
    buffer->address = (uintptr_t)guarded_new(buffer->size);
    return buffer->address ? 0 : launch_fail(-ENOMEM, "no memory for %zu bytes", buffer->size);
}

static void host_release(jitc_buffer *buffer)
{
    guarded_free(memory_of(buffer), buffer->size);
}

static int host_write(const jitc_buffer *buffer, size_t offset, const void *from, size_t size)
{
    memcpy(memory_of(buffer) + offset, from, size);
    return 0;
}

static int host_read(const jitc_buffer *buffer, size_t offset, void *to, size_t size)
{
    memcpy(to, memory_of(buffer) + offset, size);
    return 0;
}

const struct driver host_driver = {
    .open = host_open,
    .allocate = host_allocate,
    .release = host_release,
    .write = host_write,
    .read = host_read,
    .load = host_load,
    .unload = host_unload,
    .run = host_run,
};
