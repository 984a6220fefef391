/* jitc-worker: loads the toolchain, confines itself, and compiles what the daemon sends it. */
#include "daemon/compiler/pipeline/pipeline.h"
#include "daemon/compiler/pipeline/registry.h"
#include "daemon/compiler/process/memory.h"
#include "daemon/compiler/process/sandbox.h"
#include "daemon/compiler/process/uplink.h"
#include "daemon/compiler/targets/linker.h"
#include "proto/base/text.h"
#include "proto/format/record.h"
#include "proto/limits.h"

#include <err.h>
#include <getopt.h>
#include <llvm-c/ErrorHandling.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sysexits.h>

/* A new worker waits this long for the request that it may have been started for. If none comes, it
 * uses the idle time to warm up. */
#define WARM_UP_AFTER_US (20 * US_PER_MS)

/* A worker retires after this many compilations, because LLVM never frees some of what each adds
 * to the builtin libraries' context. */
#define MAX_JOBS 20000

static uint64_t parse_arguments(int argc, char **argv, struct worker_settings *settings)
{
    static const struct option options[] = {
        { "memory", required_argument, NULL, 'm' },
        { "device-libs", required_argument, NULL, 'd' },
        { "rocm-path", required_argument, NULL, 'r' },
        { "cuda-dir", required_argument, NULL, 'c' },
        { 0 },
    };
    uint64_t memory = 0;
    int option = 0;
    while ((option = getopt_long(argc, argv, "", options, NULL)) >= 0) {
        if (option == 'd')
            settings->device_libs = optarg;
        else if (option == 'r')
            settings->rocm_path = optarg;
        else if (option == 'c')
            settings->cuda_dir = optarg;
        else if (option != 'm' || text_parse_size(optarg, &memory) < 0)
            break;
    }
    if (option >= 0 || memory == 0)
        errx(EX_USAGE, "this program is started by jitcd");
    return memory;
}

/* The daemon's report of the crash quotes the first few hundred bytes that this compilation wrote
 * to standard error. */
static void on_fatal_error(const char *reason)
{
    fprintf(stderr, "LLVM error: %.1000s\n", reason);
    _exit(EX_SOFTWARE);
}

static void require(int r, const char *action)
{
    if (r < 0)
        errx(EX_OSERR, "cannot %s: %s", action, strerror(-r));
}

static void encode_result(struct compilation *comp, int status, struct span binary,
                          struct buffer *out)
{
    CLEANUP(buffer_free) struct buffer metadata = { 0 };
    struct record record = { .rejected = status < 0, .log = buffer_span(&comp->log) };
    if (!record.rejected)
        record.binary = binary;
    else if (comp->request->output != JITC_OUTPUT_DESCRIPTION)
        comp->program = (jitc_program){ 0 };
    schema_encode(&program_schema, &comp->program, &metadata);
    record.metadata = buffer_span(&metadata);

    if (record.binary.size + record.metadata.size + record.log.size < LIMIT_RECORD_BYTES)
        record_encode(&record, out);
    else
        compilation_fail(comp, JITC_ERROR_LIMIT, "the result is over the limit of %d MiB",
                         (int)(LIMIT_RECORD_BYTES / MIB));
}

static void answer(struct compilation *comp, int status, struct span binary)
{
    static unsigned answers;
    CLEANUP(buffer_free) struct buffer record = { 0 };
    if (status < 0 && status != JITC_ERROR_REJECTED && !comp->failure)
        compilation_fail(comp, JITC_ERROR_CRASHED, "the compiler failed: %s", strerror(-status));
    if (!comp->failure)
        encode_result(comp, status, binary, &record);

    struct done_message done = {
        .failure = { comp->failure_code, comp->failure },
        .record = buffer_span(&record),
        .uncacheable = comp->uncacheable,
        .last = ++answers >= MAX_JOBS,
        .identity = comp->identity,
        .shortcuts = buffer_string(&comp->shortcuts),
    };
    uplink_send(MESSAGE_DONE, &done);
    uplink_flush();
}

static void serve_one(void)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct work_message work = uplink_receive(MESSAGE_WORK, &arena).work;

    CLEANUP(pipeline_clean_up)
    struct compilation comp = { .request = &work.request, .threads = work.threads };
    CLEANUP(buffer_free) struct buffer binary = { 0 };
    int status = pipeline_run(&comp, &binary);
    answer(&comp, status, buffer_span(&binary));
}

/* The first compile opens the builtin libraries and faults most of LLVM in, which costs several
 * times what a small one does. */
static void warm_up(void)
{
    static const char source[] = "kernel void a(global float *p) { p[get_global_id(0)] *= 2; }"
                                 "kernel void b(global int *p) { p[get_global_id(0)] += 1; }";
    jitc_request request = {
        .source = source,
        .source_size = strlen(source),
        .target = "gfx1030",
        .options = "",
        .extensions = "",
        .flags = JITC_NO_FILESYSTEM,
    };
    /* The daemon has not asked for this, and must not be asked for cached kernels. */
    CLEANUP(pipeline_clean_up)
    struct compilation comp = { .request = &request, .threads = 2, .uncacheable = true };
    CLEANUP(buffer_free) struct buffer binary = { 0 };
    pipeline_run(&comp, &binary);
}

int main(int argc, char **argv)
{
    static struct inventory inventory;
    require(memory_limit(parse_arguments(argc, argv, &inventory.settings)), "cap its memory");
    /* The worker dies with the daemon, since one that hangs would never see its socket close. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    LLVMInstallFatalErrorHandler(on_fatal_error);
    uplink_init(WORKER_FD);
    require(linker_init(), "set up the linker");
    registry_load(&inventory);
    require(sandbox_enter(&inventory.toolchain.sandbox), "enter its sandbox");
    inventory.toolchain.confined = true;

    uplink_send(MESSAGE_TOOLCHAIN, &inventory.toolchain);
    if (uplink_stays_quiet(WARM_UP_AFTER_US))
        warm_up();
    for (;;)
        serve_one();
}
