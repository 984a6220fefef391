#include "daemon/compiler/languages/cuda/dialect.h"

#include "daemon/compiler/bridge/cuda.h"
#include "daemon/compiler/languages/cuda/headers.h"
#include "daemon/compiler/languages/cuda/names.h"
#include "daemon/compiler/languages/llvm/object.h"
#include "daemon/compiler/passes/assumptions.h"
#include "daemon/compiler/passes/casts.h"

#define NEWEST_LIBSTDCXX 20
#define OLDEST_LIBSTDCXX 8
#define LIBSTDCXX_CONFIG "bits/c++config.h"
#define SYSTEM_HEADERS "/usr/include"

struct attempt {
    struct compilation *comp;
    const struct dialect *dialect;
    struct clang_args language; /* with or without the host's headers */
    bool is_for_libclang;
    const char *runtime_directory; /* these two are on the client's file system */
    int libstdcxx_version;
};

static struct clang_args copy_args(struct compilation *comp, const struct clang_args *args)
{
    struct clang_args copy = { .inspect = bridge_annotate, .changes = args->changes };
    for (size_t i = 0; i < args->count; i++)
        CLANG_ARGS_ADD(comp, &copy, args->items[i]);
    return copy;
}

static int begin(struct compilation *comp, const struct dialect *dialect, struct attempt *attempt)
{
    if (!string_equal(comp->backend->name, dialect->backend))
        return compilation_fail(comp, JITC_ERROR_OPTION, "%s, not for %s", dialect->refusal,
                                comp->request->target);
    if (device_headers_missing())
        return compilation_fail(comp, JITC_ERROR_TOOLCHAIN,
                                "cannot read %s; install libclang-common-" LLVM_VERSION "-dev",
                                device_headers_missing());

    *attempt = (struct attempt){ .comp = comp, .dialect = dialect };
    struct clang_args *args = &attempt->language;
    args->changes = BRIDGE_KEEP_DEVICE_VARIABLES;
    CLANG_ARGS_ADD(comp, args, "-x", dialect->name, "-fcuda-is-device", "-aux-triple", MULTIARCH,
                   "-fcxx-exceptions", "-fexceptions", "-fdeprecated-macro", CASTS_CLANG_ARG,
                   "-relaxed-aliasing");
    int r = dialect->add_args(comp, args);
    clang_args_add_target(comp, args);
    if (object_is_wanted(comp))
        CLANG_ARGS_ADD(comp, args, "-fgpu-rdc");
    else
        args->changes |= BRIDGE_SKIP_UNUSED_DEVICE_FUNCTIONS;
    return r;
}

int dialect_check_relocatable(struct compilation *comp, const char *option)
{
    if (object_is_wanted(comp) || comp->request->output == JITC_OUTPUT_DESCRIPTION)
        return 0;
    return compilation_fail(
        comp, JITC_ERROR_OPTION,
        "relocatable device code (%s) is an object here: ask for that output, and link it", option);
}

/* In an object, clang tells a static kernel or variable from another source's by a suffix. */
static const char *unit_id(struct compilation *comp)
{
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_string(&hasher, compilation_source_name(comp));
    hasher_add_string(&hasher, comp->request->options);
    hasher_add(&hasher, comp->request->source, comp->request->source_size);
    struct digest digest = hasher_finish(&hasher);
    return arena_printf(&comp->arena, "-cuid=%.16s", digest_format(&digest).text);
}

static bool is_device_the_default(const struct compilation *comp)
{
    return options_has(&comp->options, "--device-as-default-execution-space");
}

static void add_request(struct compilation *comp, struct clang_args *args)
{
    if (object_is_wanted(comp))
        CLANG_ARGS_ADD(comp, args, unit_id(comp));
    if (is_device_the_default(comp))
        CLANG_ARGS_ADD(comp, args, "-include", PRELUDES "/default_device.h");
    clang_args_add_options(comp, args);
}

static void add_directory(struct compilation *comp, struct clang_args *args, const char *directory)
{
    CLANG_ARGS_ADD(comp, args, "-internal-isystem", directory);
}

/* A prelude sees only the macros that may configure it, so that a kernel's variants share one. */
static bool may_configure_headers(const char *macro)
{
    static const char *const prefixes[] = { "_", "NDEBUG", "CUDA", "CCCL", "HIP", "OCML" };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (string_after(macro, prefixes[i]))
            return true;
    return false;
}

/* Adds the prelude to @args, which already have its search directories. libclang gets it as
 * text. */
static int add_prelude(const struct attempt *attempt, const char *kind, struct clang_args *args)
{
    struct compilation *comp = attempt->comp;
    const char *path =
        arena_printf(&comp->arena, PRELUDES "/%s_%s.h", attempt->dialect->name, kind);
    if (attempt->is_for_libclang) {
        CLANG_ARGS_ADD(comp, args, "-include", path);
        return 0;
    }

    struct clang_args own = copy_args(comp, args);
    for (size_t i = 0; i < comp->options.count; i++) {
        const char *name = comp->options.items[i].spec->name, *value = comp->options.items[i].value;
        if ((string_equal(name, "-D") || string_equal(name, "-U")) && may_configure_headers(value))
            CLANG_ARGS_ADD(comp, &own, name, value);
    }
    int r = clang_prelude(comp, &own, path, &path);
    CLANG_ARGS_ADD(comp, args, "-include-pch", path);
    return r;
}

static bool file_exists(struct compilation *comp, const char *directory, const char *name)
{
    const struct source_file *file = NULL;
    return files_find(comp, arena_printf(&comp->arena, "%s/%s", directory, name), &file) == 0;
}

/* The directory in which `#include <header>` would find one of the vendor's, or NULL. */
static const char *find_directory(const struct attempt *attempt, const char *header)
{
    static const char *const searches[] = { "-I", "-isystem" };
    struct compilation *comp = attempt->comp;
    if (file_exists(comp, REQUEST_HEADERS, header))
        return REQUEST_HEADERS;
    for (size_t kind = 0; kind < COUNT_OF(searches); kind++) {
        for (size_t i = 0; i < comp->options.count; i++) {
            const struct build_option *option = &comp->options.items[i];
            if (string_equal(option->spec->name, searches[kind]) &&
                file_exists(comp, option->value, header))
                return option->value;
        }
    }
    const char *own = attempt->dialect->directory;
    return file_exists(comp, own, header) ? own : NULL;
}

static int make_device_args(const struct attempt *attempt, struct clang_args *args)
{
    struct compilation *comp = attempt->comp;
    *args = copy_args(comp, &attempt->language);
    CLANG_ARGS_ADD(comp, args, "-I", WRAPPERS);
    add_directory(comp, args, STAND_INS);
    int r = add_prelude(attempt, "device", args);
    add_directory(comp, args, attempt->dialect->directory);
    add_directory(comp, args, arena_printf(&comp->arena, "%s/cccl", attempt->dialect->directory));
    if (is_device_the_default(comp) && !attempt->is_for_libclang) {
        CLANG_ARGS_ADD(comp, args, "-include", PRELUDES "/no_host.h");
        args->changes |= BRIDGE_DEFAULT_TO_DEVICE_VARIABLES;
    }
    add_request(comp, args);
    return r;
}

/* Returns the newest version on the client's file system, or 0. */
static int find_libstdcxx(struct compilation *comp)
{
    for (int version = NEWEST_LIBSTDCXX; version >= OLDEST_LIBSTDCXX; version--)
        if (file_exists(comp, arena_printf(&comp->arena, SYSTEM_HEADERS "/c++/%d", version),
                        "cmath"))
            return version;
    return 0;
}

/* Distributions differ in where the headers are that depend on the CPU. Debian's is the default. */
static const char *find_libstdcxx_config(struct compilation *comp, int version)
{
    static const char *const systems[] = { "redhat-linux", "suse-linux", "amazon-linux" };
    const char *debians =
        arena_printf(&comp->arena, SYSTEM_HEADERS "/" MULTIARCH "/c++/%d", version);
    if (file_exists(comp, debians, LIBSTDCXX_CONFIG))
        return debians;
    for (size_t i = 0; i < COUNT_OF(systems); i++) {
        const char *other = arena_printf(&comp->arena, SYSTEM_HEADERS "/c++/%d/" HOST_CPU "-%s",
                                         version, systems[i]);
        if (file_exists(comp, other, LIBSTDCXX_CONFIG))
            return other;
    }
    return debians;
}

/* Returns NULL if the client has all the headers, and otherwise says what to install. */
static const char *find_host_headers(struct attempt *attempt)
{
    const char *header = attempt->dialect->runtime_header;
    attempt->runtime_directory = find_directory(attempt, header);
    if (!attempt->runtime_directory && file_exists(attempt->comp, SYSTEM_HEADERS, header))
        attempt->runtime_directory = SYSTEM_HEADERS;
    if (!attempt->runtime_directory)
        return attempt->dialect->advice;
    attempt->libstdcxx_version = find_libstdcxx(attempt->comp);
    if (attempt->libstdcxx_version == 0)
        return "the C++ library's headers (g++)";
    if (!file_exists(attempt->comp, device_headers_of_clang(), "stddef.h"))
        return "clang's headers (libclang-common-" LLVM_VERSION "-dev)";
    return NULL;
}

/* The directories are those of clang's driver, in its order. */
static int make_host_args(const struct attempt *attempt, struct clang_args *args)
{
    struct compilation *comp = attempt->comp;
    struct arena *arena = &comp->arena;
    int version = attempt->libstdcxx_version;
    *args = copy_args(comp, &attempt->language);
    add_directory(comp, args, arena_printf(arena, "%s/cuda_wrappers", device_headers_of_clang()));
    add_directory(comp, args, arena_printf(arena, SYSTEM_HEADERS "/c++/%d", version));
    add_directory(comp, args, find_libstdcxx_config(comp, version));
    add_directory(comp, args, device_headers_of_clang());
    add_directory(comp, args, attempt->runtime_directory);
    add_directory(comp, args, arena_printf(arena, "%s/cccl", attempt->runtime_directory));
    CLANG_ARGS_ADD(comp, args, "-internal-externc-isystem", (SYSTEM_HEADERS "/" MULTIARCH));
    CLANG_ARGS_ADD(comp, args, "-internal-externc-isystem", SYSTEM_HEADERS);
    int r = add_prelude(attempt, "host", args);
    add_request(comp, args);
    return r;
}

/* The compile that does not suit a source has more errors, and those mislead. */
static bool is_better_log(struct bridge_errors first, struct bridge_errors second)
{
    return !(first.kinds & BRIDGE_ERROR_MISSING_FILE) && first.count <= second.count;
}

static void advise(struct compilation *comp, const char *needed)
{
    if (!(comp->clang_errors.kinds & (BRIDGE_ERROR_MISSING_FILE | BRIDGE_ERROR_UNKNOWN_NAME)))
        return;
    if (comp->request->flags & JITC_NO_FILESYSTEM)
        buffer_add_string(&comp->log, "note: without the file system there is only the built-in "
                                      "prelude, and none of the runtime's headers\n");
    else
        buffer_printf(&comp->log, "note: for more than the built-in prelude has, install %s\n",
                      needed);
}

/* The compilation still holds the log of the compile that failed without them. */
static int compile_with_host_headers(struct attempt *attempt, LLVMModuleRef *ret_module)
{
    struct compilation *comp = attempt->comp;
    const char *needed = find_host_headers(attempt);
    if (needed) {
        advise(comp, needed);
        return JITC_ERROR_REJECTED;
    }

    struct bridge_errors first_errors = comp->clang_errors;
    const char *first_log = arena_strdup(&comp->arena, buffer_string(&comp->log));
    buffer_truncate(&comp->log, 0);
    struct clang_args args = { 0 };
    int r = make_host_args(attempt, &args);
    if (r == 0)
        r = clang_compile(comp, &args, ret_module);
    if (r == JITC_ERROR_REJECTED && is_better_log(first_errors, comp->clang_errors)) {
        buffer_truncate(&comp->log, 0);
        buffer_add_string(&comp->log, first_log);
    }
    return r;
}

static int compile_alone(const struct attempt *attempt, LLVMModuleRef *ret_module)
{
    struct clang_args args = { 0 };
    int r = make_device_args(attempt, &args);
    return r < 0 ? r : clang_compile(attempt->comp, &args, ret_module);
}

int dialect_compile(struct compilation *comp, const struct dialect *dialect,
                    LLVMModuleRef *ret_module)
{
    struct attempt attempt;
    int r = begin(comp, dialect, &attempt);
    if (r == 0)
        r = names_add_to_source(comp);
    if (r < 0)
        return r;

    LLVMModuleRef module = NULL;
    r = compile_alone(&attempt, &module);
    if (r == JITC_ERROR_REJECTED)
        r = compile_with_host_headers(&attempt, &module);
    if (r == 0)
        r = names_collect(comp, module);
    if (r < 0)
        return r;
    assumptions_drop(comp, module);
    if (dialect->finish)
        dialect->finish(comp, module);
    *ret_module = module;
    return 0;
}

int dialect_describe(struct compilation *comp, const struct dialect *dialect)
{
    struct attempt attempt;
    struct clang_args args = { 0 };
    int r = begin(comp, dialect, &attempt);
    if (r < 0)
        return r;

    LLVMModuleRef module = NULL;
    bool is_alone = compile_alone(&attempt, &module) == 0 || find_host_headers(&attempt);
    buffer_truncate(&comp->log, 0);
    attempt.is_for_libclang = true;
    r = is_alone ? make_device_args(&attempt, &args) : make_host_args(&attempt, &args);
    return r < 0 ? r : clang_describe(comp, &args);
}
