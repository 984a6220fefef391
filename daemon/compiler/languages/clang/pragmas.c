#include "daemon/compiler/languages/clang/pragmas.h"

#define MAX_TEXT 128

/* What is pushed on the last three has an effect, which is lost with the stack. */
enum stack { NO_STACK, MACROS, DIAGNOSTICS, HOST_DEVICE, VISIBILITY, ATTRIBUTES, PACKING };

struct push {
    enum stack stack;
    char macro[MAX_TEXT]; /* each has a stack of its own */
};

/* How the pragmas start, less their spaces, that act at once or whose effect is stored. */
static const struct {
    const char *start;
    enum stack stack;
    bool pops;
} known[] = {
    { "push_macro", MACROS, false },
    { "pop_macro", MACROS, true },
    { "clangdiagnosticpush", DIAGNOSTICS, false },
    { "clangdiagnosticpop", DIAGNOSTICS, true },
    { "GCCdiagnosticpush", DIAGNOSTICS, false },
    { "GCCdiagnosticpop", DIAGNOSTICS, true },
    { "clangforce_cuda_host_devicebegin", HOST_DEVICE, false },
    { "clangforce_cuda_host_deviceend", HOST_DEVICE, true },
    { "GCCvisibilitypush", VISIBILITY, false },
    { "GCCvisibilitypop", VISIBILITY, true },
    { "clangattributepush", ATTRIBUTES, false },
    { "clangattributepop", ATTRIBUTES, true },
    { "pack(push", PACKING, false },
    { "pack(pop", PACKING, true },
    { .start = "pack(" },
    /* A warning that is turned on may look at the source as a whole. */
    { .start = "clangdiagnosticignored" },
    { .start = "GCCdiagnosticignored" },
    { .start = "clangsystem_header" },
    { .start = "GCCsystem_header" },
    { .start = "clangloop" },
    { .start = "clangfp" },
    { .start = "GCCunroll" },
    { .start = "GCCwarning" },
    { .start = "STDC" },
    { .start = "OPENCL" },
    { .start = "once" },
    { .start = "message" },
    { .start = "unroll" },
    { .start = "nounroll" },
    /* clang ignores the pragmas of other compilers. */
    { .start = "nv_" },
    { .start = "diag_" },
    { .start = "diagnostic" },
    { .start = "hd_warning_disable" },
    { .start = "warning" },
};

static void pop(struct pragmas *pragmas, const struct push *wanted)
{
    for (size_t i = pragmas->pushes.count; i-- > 0;) {
        struct push *push = &pragmas->pushes.items[i];
        if (push->stack == wanted->stack && string_equal(push->macro, wanted->macro)) {
            *push = pragmas->pushes.items[--pragmas->pushes.count];
            return;
        }
    }
    pragmas->pops_too_much = true;
}

void pragmas_take(struct pragmas *pragmas, struct span line)
{
    const char *spaced = line.data;
    char text[MAX_TEXT] = "";
    for (size_t i = 0, size = 0; i < line.size && size < sizeof(text) - 1; i++)
        if (spaced[i] != ' ' && spaced[i] != '\t')
            text[size++] = spaced[i];

    /* This option of "clang fp" is the preprocessor's state, which is not stored. */
    pragmas->has_unknown |= strstr(text, "eval_method") != NULL;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        const char *rest = string_after(text, known[i].start);
        if (!rest)
            continue;
        struct push push = { .stack = known[i].stack };
        if (push.stack == MACROS)
            memcpy(push.macro, rest, strcspn(rest, ")"));
        if (known[i].pops)
            pop(pragmas, &push);
        else if (push.stack != NO_STACK)
            ARRAY_ADD(&pragmas->pushes, push);
        return;
    }
    pragmas->has_unknown = true;
}

bool pragmas_are_kept(const struct pragmas *pragmas)
{
    for (size_t i = 0; i < pragmas->pushes.count; i++)
        if (pragmas->pushes.items[i].stack >= VISIBILITY)
            return false;
    return !pragmas->has_unknown && !pragmas->pops_too_much;
}

void pragmas_free(struct pragmas *pragmas)
{
    array_free(&pragmas->pushes);
    *pragmas = (struct pragmas){ 0 };
}
