#include "client/dropin/exec/tools.h"

#include "client/dropin/core/calls.h"
#include "client/dropin/exec/reasons.h"
#include "proto/format/schema.h"

#include <fnmatch.h>

static const struct tool tools[] = {
    {
        .names = LIST("glslc"),
        .rules = (const struct option_rule[]){ { 0 } },
        .joined_paths = LIST("-I", "-o", "-MF", "-MT", "-flimit-file"),
        .depfile_order = DEPFILE_HASHED,
        .output_options = "-@(o|MF|MT)",
        .showing_options = "-@(g*|E|M|MM)",
        .depfile_options = "-MD",
        .option_files = "@*",
    },
    {
        .names = LIST("glslangValidator", "glslang"),
        .rules = (const struct option_rule[]){ { "absolute-path", OPTION_USES_DIRECTORY }, { 0 } },
        .joined_paths = LIST("-I"),
        .depfile_order = DEPFILE_SORTED,
        .output_options = "@(-o|--depfile)",
        .text_options =
            "@(-e|--@(entry-point|sep|source-entrypoint|vn|variable-name|P|preamble-text))",
        .showing_options = "-@(g!(0)|E|-absolute-path)",
        .depfile_options = "--depfile",
        .stdin_options = "--stdin",
    },
    {
        .names = LIST("spirv-opt"),
        .rules = (const struct option_rule[]){ { "time-report", OPTION_HAS_EFFECTS }, { 0 } },
        .joined_paths = LIST("-o"),
        .output_options = "-o",
        .option_files = "-Oconfig=*",
    },
};

const struct tool *tool_named(const char *path)
{
    for (const struct tool *tool = tools; tool < tools + COUNT_OF(tools); tool++)
        if (names_find(tool->names, basename(path)) >= 0)
            return tool;
    return NULL;
}

bool tool_matches(const char *pattern, const char *word)
{
    return pattern && fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

struct tool_options tool_read_options(const struct tool *tool, char *const *command)
{
    struct tool_options options = { 0 };
    for (char *const *word = command + 1; *word; word++) {
        options.kinds |= option_kinds(tool->rules, *word);
        options.shows_paths |= tool_matches(tool->showing_options, *word);
        options.writes_depfile |= tool_matches(tool->depfile_options, *word);
        if (tool_matches(tool->option_files, *word))
            options.obstacle = "options come from a file";
        if (tool_matches(tool->stdin_options, *word) ||
            (string_equal(*word, "-") && !tool_matches(tool->output_options, word[-1])))
            options.obstacle = REASON_STDIN;
    }
    return options;
}
