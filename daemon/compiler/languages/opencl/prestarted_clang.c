/* Starting clang and reading OpenCL's prelude take longer than parsing most sources. An idle core
 * does both in advance, with the settings of the last compilation; the next compilation adds its
 * macros, its directories and its source.
 *
 * A compilation that finds other settings waiting makes its own start, and so gets the same log.
 * The module is also that of a clang that was started in the ordinary way. */
#include "daemon/compiler/languages/opencl/prestarted_clang.h"

static struct {
    struct buffer settings; /* arguments, each with its NUL */
    unsigned changes;
    LLVMContextRef llvm;
    struct bridge_prestarted *clang; /* NULL until it is renewed */
    struct bridge_prestarted *spent; /* freed when no compilation waits for that */
} start;

/* A compilation's arguments, by when clang needs them. */
struct sorted_args {
    struct buffer settings;
    struct clang_args macros; /* -D or -U, and then its text */
    struct clang_args directories;
};

static void sorted_args_free(struct sorted_args *sorted)
{
    buffer_free(&sorted->settings);
}

static int read_toolchain(UNUSED void *context, const char *path, struct bridge_file *ret)
{
    const struct source_file *file = NULL;
    int r = files_find_toolchain_header(path, &file);
    return clang_give_file(r, file, ret);
}

static void discard(void)
{
    bridge_prestarted_free(MOVE(start.clang));
    if (start.llvm)
        LLVMContextDispose(MOVE(start.llvm));
    buffer_free(&start.settings);
}

void prestarted_clang_renew(void)
{
    bridge_prestarted_free(MOVE(start.spent));
    if (start.clang || start.settings.size == 0)
        return;

    CLEANUP(buffer_free) struct buffer args = { 0 };
    const char *end = start.settings.data + start.settings.size;
    for (const char *arg = start.settings.data; arg < end; arg += strlen(arg) + 1)
        buffer_add(&args, &arg, sizeof(arg));

    start.llvm = LLVMContextCreate();
    start.clang = bridge_prestarted_new(&(struct bridge_clang_input){
        .changes = start.changes,
        .args = (const char *const *)args.data,
        .n_args = args.size / sizeof(char *),
        .llvm = start.llvm,
        .read_file = read_toolchain,
    });
    if (!start.clang)
        discard();
}

static bool start_with(struct span settings)
{
    if (!span_equal(settings, buffer_span(&start.settings))) {
        discard();
        buffer_add(&start.settings, settings.data, settings.size);
    }
    prestarted_clang_renew();
    return start.clang != NULL;
}

/* clang and its prelude have many names like these, and drivers set them alike for every source. */
static bool is_reserved(const char *macro)
{
    return string_after(macro, "__") || string_after(macro, "cl_");
}

/* Returns false if clang must know the source from its beginning, or the search for it. */
static bool sort_args(struct compilation *comp, const struct clang_args *args,
                      struct sorted_args *sorted)
{
    if (options_has(&comp->options, "-g") || options_has(&comp->options, "-include") ||
        options_has(&comp->options, "-isystem"))
        return false;

    for (size_t i = 0; i < args->count; i++) {
        const char *arg = args->items[i];
        const char *option = i >= args->first_option ? arg : "";
        bool is_macro = string_equal(option, "-D") || string_equal(option, "-U");
        if (is_macro && !is_reserved(args->items[i + 1]))
            CLANG_ARGS_ADD(comp, &sorted->macros, option, args->items[++i]);
        else if (string_equal(option, "-I"))
            CLANG_ARGS_ADD(comp, &sorted->directories, args->items[++i]);
        else
            buffer_add(&sorted->settings, arg, strlen(arg) + 1);
    }
    return true;
}

/* A macro that the prelude does not mention may follow it, unless it could run on past its line. */
static bool can_come_late(const char *macro)
{
    size_t size = strspn(macro, IDENTIFIER_CHARACTERS);
    bool has_plain_name = macro[size] == '\0' || macro[size] == '=' || macro[size] == '(';
    return has_plain_name && !strpbrk(macro, "\\\r\n") && !strstr(macro, "/*") &&
           !strstr(macro, "??") && !bridge_prestarted_knows(start.clang, macro, size);
}

static bool write_directives(const struct clang_args *macros, struct buffer *directives)
{
    for (size_t i = 0; i < macros->count; i += 2) {
        const char *macro = macros->items[i + 1];
        const char *equals = strchrnul(macro, '=');
        if (!can_come_late(macro))
            return false;
        if (string_equal(macros->items[i], "-U"))
            buffer_printf(directives, "#undef %s\n", macro);
        else
            buffer_printf(directives, "#define %.*s %s\n", (int)(equals - macro), macro,
                          *equals ? equals + 1 : "1");
    }
    return true;
}

static bool finish(struct compilation *comp, const struct bridge_clang_input *input,
                   const struct bridge_source *source, struct bridge_clang_output *output)
{
    LLVMContextDispose(comp->llvm);
    comp->llvm = MOVE(start.llvm);
    module_report_to(comp->llvm, &comp->diagnostics);

    start.spent = MOVE(start.clang);
    return bridge_prestarted_finish(start.spent, input, source, output);
}

int prestarted_clang_run(struct compilation *comp, const struct clang_args *args,
                         const struct bridge_clang_input *input, LLVMModuleRef *ret_module)
{
    CLEANUP(sorted_args_free) struct sorted_args sorted = { 0 };
    CLEANUP(buffer_free) struct buffer directives = { 0 };
    start.changes = input->changes;
    bool can_resume = compilation_takes_shortcuts(comp) && sort_args(comp, args, &sorted) &&
                      start_with(buffer_span(&sorted.settings)) &&
                      write_directives(&sorted.macros, &directives);

    struct bridge_source source = { clang_source_path(comp), buffer_string(&directives),
                                    sorted.directories.items, sorted.directories.count };
    struct bridge_clang_output output;
    bool done = can_resume ? finish(comp, input, &source, &output) : bridge_clang(input, &output);
    *ret_module = output.module;
    return clang_conclude(comp, done, &output);
}
