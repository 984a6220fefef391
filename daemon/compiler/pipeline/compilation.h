/* One request while the worker serves it.
 *
 * Allocation cannot fail in the worker: the process exits when it reaches its memory cap, so
 * arenas and buffers need no checks here. */
#pragma once

#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/ir/module.h"
#include "daemon/compiler/pipeline/backend.h"
#include "daemon/compiler/pipeline/options.h"
#include "proto/wire/messages.h"

struct compilation {
    const jitc_request *request;
    unsigned threads;
    struct arena arena;

    const struct frontend *frontend;
    const struct backend *backend;
    struct digest identity; /* of the toolchain, as far as the back end uses it */
    struct options options;
    struct target target;
    void *backend_state; /* for a back end's hooks to pass things on, in the arena */

    LLVMContextRef llvm; /* this compilation's alone; what LLVM reports in it goes to the log */
    struct diagnostics diagnostics;
    struct files *files;
    const struct clang_args *prelude_args; /* of the latest clang_prelude() */

    jitc_program program; /* all in the arena */
    struct buffer log;
    struct bridge_errors clang_errors; /* of the latest run of clang */
    struct buffer shortcuts;           /* the names of those that were taken, each after a space */
    const char *failure;               /* why there will be no result, whatever a hook returns */
    int failure_code;
    bool uncacheable; /* the result depends on something that is not tracked */
};

/* Adds "error: ..." to the log, and returns JITC_ERROR_REJECTED. The rejection is cached. */
PRINTF_LIKE(2) int compilation_reject(struct compilation *comp, const char *format, ...);

/* Ends the compilation with no result, and returns @code: JITC_ERROR_OPTION,
 * JITC_ERROR_TOOLCHAIN... */
PRINTF_LIKE(3) int compilation_fail(struct compilation *comp, int code, const char *format, ...);

/* JITC_NO_CACHE gives the result that others are checked against, so it reuses nothing. */
static inline bool compilation_takes_shortcuts(const struct compilation *comp)
{
    return !(comp->request->flags & JITC_NO_CACHE);
}

/* Has the daemon's debug log say that a shortcut was taken. */
void compilation_note_shortcut(struct compilation *comp, const char *name);

/* Gives the compilation a new context, and frees the old one with its modules. */
void compilation_renew_context(struct compilation *comp);

/* The source's name in the log: the request's, or "<source>". */
const char *compilation_source_name(const struct compilation *comp);

/* The source of a textual language, less the final NULs that some callers count. */
struct span compilation_source_text(const struct compilation *comp);
struct span text_without_final_nuls(const char *text, size_t size);

/* Adds a zeroed @type to one of the metadata's lists, and returns it:
 *     jitc_arg *arg = COMPILATION_APPEND(comp, jitc_arg, kernel->args, kernel->arg_count);
 * The list must have been built by this macro alone. */
#define COMPILATION_APPEND(comp, type, list, count)                                                \
    ({                                                                                             \
        type *item_ = ARENA_NEW(&(comp)->arena, type, 1);                                          \
        (list) = compilation_extend_list(comp, list, (count)++, item_);                            \
        item_;                                                                                     \
    })
void *compilation_extend_list(struct compilation *comp, const void *list, size_t count,
                              const void *item);

/* The metadata is constant only to the clients that read it. */
static inline jitc_kernel *compilation_kernel(struct compilation *comp, size_t index)
{
    return (jitc_kernel *)comp->program.kernels[index];
}

static inline jitc_arg *kernel_arg(jitc_kernel *kernel, size_t index)
{
    return (jitc_arg *)kernel->args[index];
}
