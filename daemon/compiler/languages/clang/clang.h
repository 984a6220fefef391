/* What the languages that clang compiles have in common. */
#pragma once

#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/pipeline/files.h"

#define IDENTIFIER_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* -D, -U, -I, -g, and the control of warnings. */
extern const struct option_spec clang_options[];

/* Arguments of "clang -cc1", in the compilation's arena. */
struct clang_args {
    const char *const *items;
    size_t count;
    /* These two go to struct bridge_clang_input. */
    unsigned changes;
    void (*inspect)(void *code_generator);
    /* May be NULL. Stands in for clang_run() on a source that has nothing precompiled. */
    int (*run)(struct compilation *comp, const struct clang_args *args,
               const struct bridge_clang_input *input, struct bridge_clang_output *output);
};

/* Adds strings, which must last as long as the compilation. */
#define CLANG_ARGS_ADD(comp, args, ...)                                                            \
    clang_args_add(comp, args, (const char *const[]){ __VA_ARGS__, NULL })
void clang_args_add(struct compilation *comp, struct clang_args *args, const char *const *more);

/* Adds what the target, the optimization level and the worker's way of running clang call for. */
void clang_args_add_target(struct compilation *comp, struct clang_args *args);

/* Adds the request's options that are `for_clang`, and the search for its in-memory headers. */
void clang_args_add_options(struct compilation *comp, struct clang_args *args);

/* The source's name, in a form that clang cannot take for an option. */
const char *clang_source_path(struct compilation *comp);

/* Compiles the compilation's source; @args say all but its name. Diagnostics go to the log. */
int clang_compile(struct compilation *comp, const struct clang_args *args,
                  LLVMModuleRef *ret_module);

/* Precompiles the toolchain's header at @path, and gives the path to pass to -include-pch. It may
 * include the client's files. The path serves the next clang_compile(). */
int clang_prelude(struct compilation *comp, const struct clang_args *args, const char *path,
                  const char **ret_path);

/* The steps of the calls above. The input looks files up for the compilation, and the log is the
 * compilation's. */
struct bridge_clang_input clang_input(struct compilation *comp, enum bridge_clang_action action,
                                      const struct clang_args *args, const char *path);
int clang_run(struct compilation *comp, const struct bridge_clang_input *input,
              struct bridge_clang_output *output);
/* The part of clang_run() that notes the errors, and what else than files the result depends on. */
void clang_note_run(struct compilation *comp, const struct bridge_clang_output *output);
/* Runs clang apart from any compilation, and returns whether it succeeded with nothing to say. */
bool clang_runs_quietly(const struct bridge_clang_input *input, struct bridge_clang_output *output);
/* Turns the outcome of a lookup into that of the input's read_file(). */
int clang_give_file(int status, const struct source_file *file, struct bridge_file *ret);

/* Serves JITC_OUTPUT_DESCRIPTION through libclang. */
int clang_describe(struct compilation *comp, const struct clang_args *args);
