#include "daemon/compiler/languages/cuda/dialect.h"

#include "daemon/compiler/bridge/cuda.h"
#include "daemon/compiler/languages/cuda/headers.h"
#include "daemon/compiler/languages/cuda/names.h"
#include "daemon/compiler/languages/cuda/preload.h"
#include "daemon/compiler/languages/llvm/object.h"
#include "daemon/compiler/passes/casts.h"

#define NEWEST_LIBSTDCXX 20
#define OLDEST_LIBSTDCXX 8
#define SYSTEM_HEADERS "/usr/include"
#define NOT_FOUND "' file not found"

struct attempt {
    struct job *job;
    const struct dialect *dialect;
    struct clang_args language; /* what both preludes are read with */
    bool is_for_libclang;
    const char *runtime_directory; /* these two are on the client's file system */
    int libstdcxx_version;
};

static struct clang_args copy_args(struct job *job, const struct clang_args *args)
{
    struct clang_args copy = { .inspect = bridge_annotate_kernels };
    for (size_t i = 0; i < args->count; i++)
        CLANG_ARGS_ADD(job, &copy, args->items[i]);
    return copy;
}

static int begin(struct job *job, const struct dialect *dialect, struct attempt *attempt)
{
    if (!string_equal(job->backend->name, dialect->backend))
        return job_fail(job, JITC_ERROR_OPTION, "%s, not for %s", dialect->refusal,
                        job->request->target);
    if (device_headers_missing())
        return job_fail(job, JITC_ERROR_TOOLCHAIN,
                        "cannot read %s; install libclang-common-" LLVM_VERSION "-dev",
                        device_headers_missing());

    *attempt = (struct attempt){ .job = job, .dialect = dialect };
    struct clang_args *args = &attempt->language;
    CLANG_ARGS_ADD(job, args, "-x", dialect->name, "-fcuda-is-device", "-aux-triple", MULTIARCH,
                   "-fcxx-exceptions", "-fexceptions", "-fdeprecated-macro", CASTS_CLANG_ARG);
    int r = dialect->add_args(job, args);
    clang_args_add_target(job, args);
    if (object_is_wanted(job))
        CLANG_ARGS_ADD(job, args, "-fgpu-rdc");
    return r;
}

int dialect_check_relocatable(struct job *job, const char *option)
{
    if (object_is_wanted(job) || job->request->output == JITC_OUTPUT_DESCRIPTION)
        return 0;
    return job_fail(
        job, JITC_ERROR_OPTION,
        "relocatable device code (%s) is an object here: ask for that output, and link it", option);
}

/* In an object, clang tells a static kernel or variable from another source's by a suffix. */
static const char *unit_id(struct job *job)
{
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_string(&hasher, job_source_name(job));
    hasher_add_string(&hasher, job->request->options);
    hasher_add(&hasher, job->request->source, job->request->source_size);
    struct digest digest = hasher_finish(&hasher);
    return arena_printf(&job->arena, "-cuid=%.16s", digest_format(&digest).text);
}

static void add_request(struct job *job, struct clang_args *args)
{
    if (object_is_wanted(job))
        CLANG_ARGS_ADD(job, args, unit_id(job));
    if (options_has(&job->options, "--device-as-default-execution-space"))
        CLANG_ARGS_ADD(job, args, "-include", PRELUDES "/default_device.h");
    clang_args_add_options(job, args);
}

static void add_directory(struct job *job, struct clang_args *args, const char *directory)
{
    CLANG_ARGS_ADD(job, args, "-internal-isystem", directory);
}

/* Other macros are left out of a prelude, so that a kernel's variants share one. */
static bool may_configure_headers(const char *macro)
{
    static const char *const prefixes[] = { "_", "NDEBUG", "CUDA", "CCCL", "HIP", "OCML" };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (string_after(macro, prefixes[i]))
            return true;
    return false;
}

/* Follows the search directories that the prelude needs. libclang cannot take it precompiled. */
static int add_prelude(const struct attempt *attempt, const char *kind, struct clang_args *args)
{
    struct job *job = attempt->job;
    const char *path = arena_printf(&job->arena, PRELUDES "/%s_%s.h", attempt->dialect->name, kind);
    if (attempt->is_for_libclang) {
        CLANG_ARGS_ADD(job, args, "-include", path);
        return 0;
    }

    struct clang_args own = copy_args(job, args);
    for (size_t i = 0; i < job->options.count; i++) {
        const char *name = job->options.items[i].spec->name, *value = job->options.items[i].value;
        if ((string_equal(name, "-D") || string_equal(name, "-U")) && may_configure_headers(value))
            CLANG_ARGS_ADD(job, &own, name, value);
    }
    int r = clang_prelude(job, &own, path, &path);
    CLANG_ARGS_ADD(job, args, "-include-pch", path);
    return r;
}

static bool file_exists(struct job *job, const char *directory, const char *name)
{
    const struct source_file *file = NULL;
    return lookup_file(job, arena_printf(&job->arena, "%s/%s", directory, name), &file) == 0;
}

/* The directory in which `#include <header>` would find one of the vendor's, or NULL. */
static const char *find_directory(const struct attempt *attempt, const char *header)
{
    static const char *const searches[] = { "-I", "-isystem" };
    struct job *job = attempt->job;
    if (file_exists(job, REQUEST_HEADERS, header))
        return REQUEST_HEADERS;
    for (size_t kind = 0; kind < COUNT_OF(searches); kind++) {
        for (size_t i = 0; i < job->options.count; i++) {
            const struct build_option *option = &job->options.items[i];
            if (string_equal(option->spec->name, searches[kind]) &&
                file_exists(job, option->value, header))
                return option->value;
        }
    }
    const char *own = attempt->dialect->directory;
    return file_exists(job, own, header) ? own : NULL;
}

/* A header that only has the name of NVIDIA's might depend on any macro of the user's. */
static void add_preload(const struct attempt *attempt, struct clang_args *args)
{
    struct job *job = attempt->job;
    const char *header = preload_find(job);
    const char *directory = header ? find_directory(attempt, header) : NULL;
    if (!directory || !file_exists(job, directory, "cuda_fp16.hpp") ||
        !file_exists(job, directory, "nv/target"))
        return;
    CLANG_ARGS_ADD(job, args, arena_printf(&job->arena, "-D__JITC_PRELOAD=<%s>", header));
    add_directory(job, args, directory);
}

static int make_slim_args(const struct attempt *attempt, struct clang_args *args)
{
    struct job *job = attempt->job;
    *args = copy_args(job, &attempt->language);
    CLANG_ARGS_ADD(job, args, "-I", SLIM_WRAPPERS);
    add_directory(job, args, SLIM_HEADERS);
    add_preload(attempt, args);
    int r = add_prelude(attempt, "slim", args);
    add_directory(job, args, attempt->dialect->directory);
    add_request(job, args);
    return r;
}

/* Returns the newest version on the client's file system, or 0. */
static int find_libstdcxx(struct job *job)
{
    for (int version = NEWEST_LIBSTDCXX; version >= OLDEST_LIBSTDCXX; version--)
        if (file_exists(job, arena_printf(&job->arena, SYSTEM_HEADERS "/c++/%d", version), "cmath"))
            return version;
    return 0;
}

/* Returns NULL, or what to install. */
static const char *find_full_headers(struct attempt *attempt)
{
    const char *header = attempt->dialect->runtime_header;
    attempt->runtime_directory = find_directory(attempt, header);
    if (!attempt->runtime_directory && file_exists(attempt->job, SYSTEM_HEADERS, header))
        attempt->runtime_directory = SYSTEM_HEADERS;
    if (!attempt->runtime_directory)
        return attempt->dialect->advice;
    attempt->libstdcxx_version = find_libstdcxx(attempt->job);
    if (attempt->libstdcxx_version == 0)
        return "the C++ library's headers (g++)";
    if (!file_exists(attempt->job, CLANG_HEADERS, "stddef.h"))
        return "clang's headers (libclang-common-" LLVM_VERSION "-dev)";
    return NULL;
}

/* The directories are those of clang's driver, in its order. */
static int make_full_args(const struct attempt *attempt, struct clang_args *args)
{
    struct job *job = attempt->job;
    struct arena *arena = &job->arena;
    int version = attempt->libstdcxx_version;
    *args = copy_args(job, &attempt->language);
    add_directory(job, args, CLANG_HEADERS "/cuda_wrappers");
    add_directory(job, args, arena_printf(arena, SYSTEM_HEADERS "/c++/%d", version));
    add_directory(job, args, arena_printf(arena, SYSTEM_HEADERS "/" MULTIARCH "/c++/%d", version));
    add_directory(job, args, CLANG_HEADERS);
    add_directory(job, args, attempt->runtime_directory);
    add_directory(job, args, arena_printf(arena, "%s/cccl", attempt->runtime_directory));
    CLANG_ARGS_ADD(job, args, "-internal-externc-isystem", (SYSTEM_HEADERS "/" MULTIARCH));
    CLANG_ARGS_ADD(job, args, "-internal-externc-isystem", SYSTEM_HEADERS);
    int r = add_prelude(attempt, "full", args);
    add_request(job, args);
    return r;
}

static size_t count_errors(const char *log)
{
    size_t count = 0;
    for (; (log = strstr(log, "error: ")); log++)
        count++;
    return count;
}

/* A source that suits only one prelude has more errors under the other, and those mislead. */
static bool is_better_log(const char *slim, const char *full)
{
    return !strstr(slim, NOT_FOUND) && count_errors(slim) <= count_errors(full);
}

static void advise(struct job *job, const char *needed)
{
    const char *log = buffer_string(&job->log);
    if (!strstr(log, NOT_FOUND) && !strstr(log, "undeclared identifier") &&
        !strstr(log, "unknown type name") && !strstr(log, "no member named"))
        return;
    if (job->request->flags & JITC_NO_FILESYSTEM)
        buffer_add_string(&job->log, "note: without the file system there is only the built-in "
                                     "prelude, and none of the runtime's headers\n");
    else
        buffer_printf(&job->log, "note: for more than the built-in prelude has, install %s\n",
                      needed);
}

/* Follows a rejection under the slim prelude, whose log the job holds. */
static int compile_in_full(struct attempt *attempt, LLVMModuleRef *ret_module)
{
    struct job *job = attempt->job;
    const char *needed = find_full_headers(attempt);
    if (needed) {
        advise(job, needed);
        return JITC_ERROR_REJECTED;
    }

    const char *slim_log = arena_strdup(&job->arena, buffer_string(&job->log));
    buffer_truncate(&job->log, 0);
    struct clang_args args = { 0 };
    int r = make_full_args(attempt, &args);
    if (r == 0)
        r = clang_compile(job, &args, ret_module);
    if (r == JITC_ERROR_REJECTED && is_better_log(slim_log, buffer_string(&job->log))) {
        buffer_truncate(&job->log, 0);
        buffer_add_string(&job->log, slim_log);
    }
    return r;
}

static int compile_slim(const struct attempt *attempt, LLVMModuleRef *ret_module)
{
    struct clang_args args = { 0 };
    int r = make_slim_args(attempt, &args);
    return r < 0 ? r : clang_compile(attempt->job, &args, ret_module);
}

int dialect_compile(struct job *job, const struct dialect *dialect, LLVMModuleRef *ret_module)
{
    struct attempt attempt;
    int r = begin(job, dialect, &attempt);
    if (r == 0)
        r = names_add_to_source(job);
    if (r < 0)
        return r;

    LLVMModuleRef module = NULL;
    r = compile_slim(&attempt, &module);
    if (r == JITC_ERROR_REJECTED)
        r = compile_in_full(&attempt, &module);
    if (r == 0)
        r = names_collect(job, module);
    if (r < 0)
        return r;
    if (dialect->finish)
        dialect->finish(job, module);
    *ret_module = module;
    return 0;
}

int dialect_describe(struct job *job, const struct dialect *dialect)
{
    struct attempt attempt;
    struct clang_args args = { 0 };
    int r = begin(job, dialect, &attempt);
    if (r < 0)
        return r;

    LLVMModuleRef module = NULL;
    bool is_slim = compile_slim(&attempt, &module) == 0 || find_full_headers(&attempt);
    buffer_truncate(&job->log, 0);
    attempt.is_for_libclang = true;
    r = is_slim ? make_slim_args(&attempt, &args) : make_full_args(&attempt, &args);
    return r < 0 ? r : clang_describe(job, &args);
}
