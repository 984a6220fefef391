/* Someone else's compiler inside this process: which code it is, and what else steers it.
 *
 * Part of that is known before any build and goes in the key. The rest shows only when the compiler
 * runs: the libraries that it loads, the variables that it reads, the directories that it lists.
 * Those are stored with each blob as its conditions, since a process that only has hits never runs
 * the compiler. */
#pragma once

#include "client/dropin/core/libraries.h"
#include "client/dropin/core/source.h"
#include "client/dropin/core/string_set.h"
#include "proto/base/digest.h"
#include "proto/format/schema.h"

/* What an adapter knows about its compiler. Each list ends in NULL. */
struct compiler_traits {
    const char *name; /* for `jitcctl stats` */
    /* Prefixes of the variables that the compiler may read before it can be watched. */
    const char *const *variables;
    /* Prefixes of the file names of the libraries that the compiler loads by itself. */
    const char *const *companions;
    /* The prefix of a library that the compiler has loaded before it is identified, or NULL. */
    const char *back_end;
    /* For fnmatch(), the names of files that the compiler looks at to no effect on a result. */
    const char *const *idle_files;
    /* The variables that say where the compiler copies a source, and so change __FILE__; or NULL.
     */
    const char *const *source_places;
    /* Whether the compiler is a clang that looks for an installation of CUDA, and uses none. */
    bool finds_cuda_in_vain;
    /* Whether any other library that is loaded during a build may be part of the compiler. */
    bool loads_others;
    /* Whether the compiler may read a header where the hooks cannot see. */
    bool may_hide_lookups;
    /* Whether the compiler is known to convert a time only for __TIME__ and its kin, as clang does.
     * For any other compiler, the text has to rule those macros out. */
    bool shows_use_of_clock;
};

/* A compiler lasts as long as the process, and any thread may use it. */
struct compiler {
    const struct compiler_traits *traits;
    const char *path;
    struct digest identity;
    struct compiler *older;

    /* A compiler may do these things only in its first build, but all builds depend on them. */
    struct string_set variables_read;
    struct string_set libraries_loaded;
    struct string_set directories_listed;
    struct string_set builtins_read;
};

struct conditions {
    const char *const *variables;
    size_t variable_count;
    const char *const *libraries;
    size_t library_count;
    const char *const *directories;
    size_t directory_count;
    struct digest state; /* conditions_state() when the blob was made */
};

extern const struct schema conditions_schema;

/* Returns the compiler in the library that holds @address, or NULL if it cannot be identified. */
struct compiler *compiler_new(const struct compiler_traits *traits, const void *address);

/* Starts a key with all that is known of @compiler before it runs. */
void compiler_start_key(const struct compiler *compiler, struct hasher *ret_key);

/* Appends the variables that are in @compiler's key, a line each, since some hold options. */
void compiler_add_variables(const struct compiler *compiler, struct buffer *out);

/* Hooks the compiler's libraries. @earlier lists the libraries from before the build, which shows
 * those that the compiler has loaded. Returns 0 or a negative code. */
int compiler_hook(struct compiler *compiler, const struct libraries *earlier);

void compiler_note_variable(struct compiler *compiler, const char *name);
void compiler_note_directory(struct compiler *compiler, const char *path);
void compiler_note_builtins(struct compiler *compiler, const char *path);

/* Calls @visit with each path given to compiler_note_builtins(). */
typedef void path_visitor(void *context, const char *path);
void compiler_visit_builtins(struct compiler *compiler, path_visitor *visit, void *context);

/* The conditions of a build of @source that has just ended. Returns 0 or a negative code. */
int compiler_conditions(struct compiler *compiler, const struct source *source, struct arena *arena,
                        struct conditions *ret_conditions);

/* Digests the present state of all that @conditions names. Returns 0 or a negative code. */
int conditions_state(const struct compiler *compiler, const struct conditions *conditions,
                     struct digest *ret_state);
