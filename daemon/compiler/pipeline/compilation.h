/* One request while the worker serves it.
 *
 * Allocation cannot fail in the worker: the process exits when it reaches its memory cap, so
 * arenas and buffers need no checks here. */
#pragma once

#include "daemon/compiler/ir/module.h"
#include "daemon/compiler/pipeline/backend.h"
#include "daemon/compiler/pipeline/options.h"
#include "proto/wire/messages.h"

struct job {
    const jitc_request *request;
    unsigned threads;
    struct arena arena;

    const struct frontend *frontend;
    const struct backend *backend;
    struct options options;
    struct target target;
    void *backend_state; /* for a back end's hooks to pass things on, in the arena */

    LLVMContextRef llvm; /* this job's alone; what LLVM reports in it goes to the log */
    struct diagnostics diagnostics;
    struct lookups *lookups;

    jitc_program program; /* all in the arena */
    struct buffer log;
    const char *failure; /* why there will be no result, whatever a hook returns */
    int failure_code;
    bool uncacheable; /* the result depends on something that is not tracked */
};

/* Adds "error: ..." to the log, and returns JITC_ERROR_REJECTED. The rejection is cached. */
PRINTF_LIKE(2) int job_reject(struct job *job, const char *format, ...);

/* Ends the job with no result, and returns @code: JITC_ERROR_OPTION, JITC_ERROR_TOOLCHAIN... */
PRINTF_LIKE(3) int job_fail(struct job *job, int code, const char *format, ...);

/* Gives the job a new context, and frees the old one with its modules. */
void job_renew_context(struct job *job);

/* The source's name in the log: the request's, or "<source>". */
const char *job_source_name(const struct job *job);

/* The source of a textual language, less the final NULs that some callers count. */
struct span job_source_text(const struct job *job);
struct span text_without_final_nuls(const char *text, size_t size);

/* Adds a zeroed @type to one of the metadata's lists, and returns it:
 *     jitc_arg *arg = JOB_APPEND(job, jitc_arg, kernel->args, kernel->arg_count);
 * The list must have been built by this macro alone. */
#define JOB_APPEND(job, type, list, count)                                                         \
    ({                                                                                             \
        type *item_ = ARENA_NEW(&(job)->arena, type, 1);                                           \
        (list) = job_extend_list(job, list, (count)++, item_);                                     \
        item_;                                                                                     \
    })
void *job_extend_list(struct job *job, const void *list, size_t count, const void *item);

/* The metadata is constant only to the clients that read it. */
static inline jitc_kernel *job_kernel(struct job *job, size_t index)
{
    return (jitc_kernel *)job->program.kernels[index];
}

static inline jitc_arg *kernel_arg(jitc_kernel *kernel, size_t index)
{
    return (jitc_arg *)kernel->args[index];
}
