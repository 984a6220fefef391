#include "daemon/compiler/codegen.h"

#include "daemon/compiler/parts.h"
#include "daemon/compiler/split.h"
#include "proto/limits.h"

#include <llvm-c/Linker.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#define MAX_THREADS 32

struct units {
    struct unit *items;
    size_t count;
};

static void units_free(struct units *units)
{
    for (size_t i = 0; i < units->count; i++)
        unit_free(&units->items[i]);
}

struct queue {
    const struct job *job;
    struct unit **units;
    size_t count;
    atomic_size_t next;
};

static void *work_through(void *context)
{
    struct queue *queue = context;
    for (size_t i = 0; (i = queue->next++) < queue->count;)
        unit_compile(queue->job, queue->units[i]);
    return NULL;
}

static int larger_first(const void *a, const void *b)
{
    size_t a_size = LLVMGetBufferSize((*(struct unit *const *)a)->bitcode);
    size_t b_size = LLVMGetBufferSize((*(struct unit *const *)b)->bitcode);
    return (a_size < b_size) - (a_size > b_size);
}

/* The largest go first, so that the threads end together. */
static void compile_missing(struct job *job, struct units units)
{
    struct queue queue = { .job = job,
                           .units = ARENA_NEW(&job->arena, struct unit *, units.count) };
    for (size_t i = 0; i < units.count; i++)
        if (units.items[i].output.size == 0)
            queue.units[queue.count++] = &units.items[i];
    qsort(queue.units, queue.count, sizeof(*queue.units), larger_first);

    pthread_t helpers[MAX_THREADS];
    size_t wanted = MIN(MIN(job->threads, MAX_THREADS), queue.count);
    size_t started = 0;
    while (started + 1 < wanted &&
           pthread_create(&helpers[started], NULL, work_through, &queue) == 0)
        started++;
    work_through(&queue);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}

/* Kernels that share a helper would each repeat what there is to say about it. */
static void add_unit_log(struct job *job, size_t start, const struct unit *unit)
{
    const char *said = buffer_string(&job->log) + start;
    if (!memmem(said, job->log.size - start, buffer_string(&unit->log), unit->log.size))
        buffer_add(&job->log, unit->log.data, unit->log.size);
}

static int gather_logs(struct job *job, struct units units)
{
    size_t start = job->log.size;
    bool failed = false;
    bool lacks_builtin = false;
    for (size_t i = 0; i < units.count; i++) {
        add_unit_log(job, start, &units.items[i]);
        failed |= units.items[i].failed;
        lacks_builtin |= units.items[i].lacks_builtin;
    }
    if (lacks_builtin && job->target.missing_builtin_advice)
        buffer_printf(&job->log, "note: %s\n", job->target.missing_builtin_advice);
    if (strstr(buffer_string(&job->log) + start, "Could not find inc"))
        buffer_add_string(&job->log, "note: .incbin and .include are refused: assembly cannot "
                                     "read files\n");
    return failed ? JITC_ERROR_REJECTED : 0;
}

static int join_ir(struct job *job, struct units units, struct buffer *out)
{
    CLEANUP(LLVMDisposeModulep)
    LLVMModuleRef whole = module_read_bitcode(job->llvm, buffer_span(&units.items[0].output));
    if (!whole)
        return JITC_ERROR_REJECTED;
    for (size_t i = 1; i < units.count; i++) {
        LLVMModuleRef unit = module_read_bitcode(job->llvm, buffer_span(&units.items[i].output));
        if (!unit || LLVMLinkModules2(whole, unit))
            return JITC_ERROR_REJECTED;
    }
    module_print(whole, out);
    return 0;
}

static int join(struct job *job, struct units units, struct buffer *out)
{
    if (job->request->output == JITC_OUTPUT_OPTIMIZED_IR)
        return join_ir(job, units, out);

    struct span *objects = ARENA_NEW(&job->arena, struct span, units.count);
    for (size_t i = 0; i < units.count; i++)
        objects[i] = buffer_span(&units.items[i].output);
    if (job->request->output == JITC_OUTPUT_BINARY && job->backend->link)
        return job->backend->link(job, objects, units.count, out);

    for (size_t i = 0; i < units.count; i++)
        buffer_add(out, objects[i].data, objects[i].size);
    return 0;
}

int codegen_run(struct job *job, LLVMModuleRef module, struct buffer *out)
{
    struct split split = split_plan(job, module);
    CLEANUP(units_free)
    struct units units = { ARENA_NEW(&job->arena, struct unit, split.unit_count),
                           split.unit_count };
    for (size_t i = 0; i < units.count; i++)
        units.items[i].bitcode = split_unit(&split, i);

    bool is_cached = !(job->request->flags & JITC_NO_CACHE) && !job->uncacheable &&
                     units.count <= LIMIT_REQUEST_ITEMS;
    struct part_list fetched = { 0 };
    if (is_cached)
        fetched = parts_fetch(job, units.items, units.count);
    compile_missing(job, units);

    int r = gather_logs(job, units);
    if (r < 0)
        return r;
    parts_store(job, units.items, fetched);
    return join(job, units, out);
}
