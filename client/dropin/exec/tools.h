/* The shader compilers that the launcher knows. Their files are found by watching them, so a row
 * says only what that cannot show. */
#pragma once

#include "client/dropin/core/options.h"
#include "client/dropin/exec/depfile.h"

struct tool {
    const char *const *names; /* of its program; the first is for `jitcctl stats` */
    const struct option_rule *rules;
    const char *const *joined_paths; /* the options that a path may follow in the same word */
    enum depfile_order depfile_order;

    /* Each of these is a pattern for whole words, for fnmatch() with FNM_EXTMATCH, or NULL. */
    const char *output_options;  /* the next word names an output */
    const char *text_options;    /* the next word is no path, whatever it looks like */
    const char *showing_options; /* an output may hold the paths of the inputs */
    const char *depfile_options; /* the compiler writes a depfile */
    const char *option_files;    /* the word names a file with more options */
    const char *stdin_options;   /* the source is standard input */
};

/* The row for the program at @path, going by its file name, or NULL. */
const struct tool *tool_named(const char *path);

/* Whether @word matches @pattern, which is one of a row's. */
bool tool_matches(const char *pattern, const char *word);

/* What the options of a command say. */
struct tool_options {
    unsigned kinds; /* enum option_kind */
    bool shows_paths;
    bool writes_depfile;
    const char *obstacle; /* why the command cannot be cached, or NULL */
};

struct tool_options tool_read_options(const struct tool *tool, char *const *command);
