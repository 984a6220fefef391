/* The run of definitions and includes that a compile starts with, as a list of steps: the -D and -U
 * arguments, then all -include arguments as one step, then the source's first directives. */
#pragma once

#include "daemon/compiler/languages/clang/clang.h"

struct step {
    struct span text;  /* of the directive, or of a whole #if with its #endif */
    struct span macro; /* empty unless the step is a loose definition; see struct bridge_observer */
    size_t place;      /* how many steps that are not such definitions come before it */
    size_t begin, end; /* in the source; both 0 for arguments */
    size_t line;
    size_t arg; /* the index of a definition's first argument */
    bool includes;
    bool is_precompiled;
    bool is_put_off; /* a definition that the header under way does not need */
};

struct preamble {
    struct step *steps; /* the last one includes something */
    size_t count;
    const char *directory; /* where the source's #include "..." looks first; ends in a slash */
};

/* Reads the preamble, which has no steps if there is nothing to precompile. @prelude_args are those
 * that the front end's prelude was precompiled with, if it has one. */
struct preamble preamble_read(struct compilation *comp, const struct clang_args *args,
                              const struct clang_args *prelude_args);

/* Gives @args without those that are precompiled or put off, and with the header at @path unless
 * that is NULL. */
struct clang_args preamble_other_args(struct compilation *comp, const struct preamble *preamble,
                                      const struct clang_args *args, const char *path);

/* Hashes what of @args is not in the definitions' steps. */
void preamble_hash_args(const struct clang_args *args, struct hasher *hasher);

/* Gives the text of the source's steps before @end, less those that are precompiled or put off. */
const char *preamble_text(struct compilation *comp, const struct preamble *preamble, size_t end);

/* The start of the file names under which such texts are precompiled. */
#define PREAMBLE_FILE "<preamble "

/* The place of the step that includes the file of the first message in @log, or SIZE_MAX. */
size_t preamble_first_place(const char *log);

/* Appends @log, which may point into such texts, as it would read if the source had been compiled
 * whole. Returns false if that cannot be told. */
bool preamble_translate_log(struct compilation *comp, const struct preamble *preamble,
                            const char *log, struct buffer *out);
