#include "daemon/compiler/languages/cuda/nvrtc_options.h"

#include "daemon/compiler/languages/cuda/dialect.h"
#include "daemon/compiler/targets/nvidia/toolkit.h"
#include "proto/base/text.h"

#define MAX_REGISTERS 255
#define OLDEST_CHIP 50
#define BOOLEAN "true|false"

/* An option has a long name and a short one, and takes a value after "=" or a space. Its first row
 * has the long name, by which the code below knows it. */
/* clang-format off */
#define FLAG(long_name, short_name) { .name = "--" long_name }, { .name = "-" short_name }
#define SPELLING(text, allowed)                                                                    \
    { text, OPTION_ARGUMENT, .values = (allowed) }, { text "=", OPTION_JOINED, .values = (allowed) }
#define VALUED(long_name, short_name, allowed)                                                     \
    SPELLING("--" long_name, allowed), SPELLING("-" short_name, allowed)
/* clang-format on */

const struct option_spec nvrtc_options[] = {
    VALUED("gpu-architecture", "arch", NULL),
    VALUED("std", "std", "c++03|c++11|c++14|c++17|c++20|c++23"),
    SPELLING("--define-macro", NULL),
    SPELLING("--undefine-macro", NULL),
    SPELLING("--include-path", NULL),
    SPELLING("--pre-include", NULL),
    { .name = "--disable-warnings" },
    FLAG("device-debug", "G"),
    FLAG("generate-line-info", "lineinfo"),
    VALUED("dopt", "dopt", "on"),
    FLAG("use_fast_math", "use_fast_math"),
    VALUED("ftz", "ftz", BOOLEAN),
    VALUED("prec-div", "prec-div", BOOLEAN),
    VALUED("prec-sqrt", "prec-sqrt", BOOLEAN),
    VALUED("fmad", "fmad", BOOLEAN),
    VALUED("maxrregcount", "maxrregcount", NULL),
    FLAG("restrict", "restrict"),
    FLAG("device-as-default-execution-space", "default-device"),
    VALUED("builtin-move-forward", "builtin-move-forward", BOOLEAN),
    VALUED("builtin-initializer-list", "builtin-initializer-list", BOOLEAN),
    VALUED("relocatable-device-code", "rdc", BOOLEAN),
    FLAG("device-c", "dc"),
    FLAG("device-w", "dw"),
    FLAG("device-int128", "device-int128"),
    VALUED("ptxas-options", "Xptxas", NULL),
    /* jitc always does what these options ask for. */
    FLAG("no-source-include", "no-source-include"),
    VALUED("device-stack-protector", "device-stack-protector", "false"),
    FLAG("extra-device-vectorization", "extra-device-vectorization"),
    FLAG("minimal", "minimal"),
    /* These steer how NVRTC works and words its log, and change no result of a kernel. */
    VALUED("Ofast-compile", "Ofc", "0|min|mid|max"),
    VALUED("split-compile", "split-compile", NULL),
    VALUED("jump-table-density", "jtd", NULL),
    VALUED("frandom-seed", "frandom-seed", NULL),
    VALUED("modify-stack-limit", "modify-stack-limit", BOOLEAN),
    VALUED("version-ident", "dQ", BOOLEAN),
    FLAG("no-cache", "no-cache"),
    FLAG("pch", "pch"),
    VALUED("pch-dir", "pch-dir", NULL),
    VALUED("pch-verbose", "pch-verbose", BOOLEAN),
    VALUED("pch-messages", "pch-messages", BOOLEAN),
    VALUED("instantiate-templates-in-pch", "instantiate-templates-in-pch", BOOLEAN),
    VALUED("diag-suppress", "diag-suppress", NULL),
    VALUED("diag-warn", "diag-warn", NULL),
    VALUED("brief-diagnostics", "brief-diag", BOOLEAN),
    FLAG("display-error-number", "err-no"),
    FLAG("no-display-error-number", "no-err-no"),
    VALUED("optimization-info", "opt-info", "inline"),
    { 0 },
};

static const struct {
    const char *nvrtc;
    const char *clang;
} synonyms[] = {
    { "--define-macro", "-D" },      { "--undefine-macro", "-U" },   { "--include-path", "-I" },
    { "--pre-include", "-include" }, { "--disable-warnings", "-w" }, { "--device-debug", "-g" },
};

static const struct option_spec *first_spelling(const struct option_spec *spec)
{
    if ((uintptr_t)spec - (uintptr_t)nvrtc_options >= sizeof(nvrtc_options))
        return spec;
    while (!string_after(spec->name, "--") || spec->form == OPTION_JOINED)
        spec--;
    return spec;
}

static const struct option_spec *clang_synonym(const struct option_spec *spec)
{
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        for (const struct option_spec *row = clang_options; row->name; row++)
            if (string_equal(spec->name, synonyms[i].nvrtc) &&
                string_equal(row->name, synonyms[i].clang))
                return row;
    return spec;
}

static void unify_spellings(struct compilation *comp)
{
    struct options *given = &comp->options;
    for (size_t i = 0; i < given->count; i++) {
        given->items[i].spec = first_spelling(given->items[i].spec);
        /* NVRTC takes "-I path" as one option. */
        given->items[i].value += strspn(given->items[i].value, " ");
    }
    if (options_has(given, "--device-debug") && !options_has(given, "--dopt"))
        comp->target.optimization = 0;
    for (size_t i = 0; i < given->count; i++)
        given->items[i].spec = clang_synonym(given->items[i].spec);
    comp->diagnostics.hide_warnings = options_has(given, "-w");
}

bool nvrtc_boolean(const struct compilation *comp, const char *name, bool otherwise)
{
    const char *value = options_value(&comp->options, name);
    return value ? string_equal(value, "true") : otherwise;
}

static const char *architecture(const struct compilation *comp)
{
    return options_value(&comp->options, "--gpu-architecture") ?: comp->request->target;
}

const char *nvrtc_chip(const struct compilation *comp)
{
    return string_after(architecture(comp), "sm_") ?: string_after(architecture(comp), "compute_");
}

static bool suits_target(const struct compilation *comp)
{
    const char *target = string_after(comp->request->target, "sm_"), *chip = nvrtc_chip(comp);
    uint64_t number = 0;
    if (chip && string_equal(chip, target))
        return true;
    return string_after(architecture(comp), "compute_") &&
           text_parse_count(chip, strtoul(target, NULL, 10), &number) == 0 && number >= OLDEST_CHIP;
}

int nvrtc_options_take(struct compilation *comp)
{
    unify_spellings(comp);
    if (!suits_target(comp))
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "--gpu-architecture=%.200s is neither the target, %s, nor an older "
                                "compute_NN",
                                architecture(comp), comp->request->target);

    const char *registers = options_value(&comp->options, "--maxrregcount");
    uint64_t count = 0;
    if (registers && (text_parse_count(registers, MAX_REGISTERS, &count) < 0 || count == 0))
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "--maxrregcount takes 1 to %d, not '%.200s'", MAX_REGISTERS,
                                registers);

    int r = toolkit_check_assembler_options(comp);
    bool relocatable = nvrtc_boolean(comp, "--relocatable-device-code", false) ||
                       options_has(&comp->options, "--device-c");
    return r == 0 && relocatable ? dialect_check_relocatable(comp, "-rdc, -dc") : r;
}
