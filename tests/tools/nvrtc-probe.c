/* Does the NVRTC calls that its arguments name, and prints all that an application can observe. It
 * loads the library as the Python frameworks do, and needs no CUDA header.
 *
 *     library PATH        dlopen() it, for the later steps; "unload" closes it
 *     header NAME FILE    add a header for "source"
 *     source NAME FILE    make a program
 *     name EXPRESSION     add a name expression
 *     compile OPTIONS     compile with options between spaces, then print the log, the digest of
 *                         each output and the lowered name of the last expression
 *     misuse              make calls that NVRTC refuses
 *     cancel              set a callback that cancels the compile
 *     timed               print how long "source" and "compile" take, in microseconds
 *     fork                do the later steps in a child
 *     shell COMMAND
 *     set VARIABLE=VALUE */
#include "proto/base/arena.h"
#include "proto/base/buffer.h"
#include "proto/base/digest.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>

#define MAX_ITEMS 64

static struct arena arena;
static void *library;
static void *program;
static const char *expression;
static const char *headers[MAX_ITEMS];
static const char *header_names[MAX_ITEMS];
static size_t header_count;
static bool timed;
static uint64_t elapsed_us;

#define CALL(name, ...) call(name, (const void *[6]){ __VA_ARGS__ })
#define NUMBER(count) ((void *)(uintptr_t)(count))

static int call(const char *name, const void **args)
{
    int (*function)(const void *, const void *, const void *, const void *, const void *,
                    const void *) = dlsym(library, arena_printf(&arena, "nvrtc%s", name));
    uint64_t started_us = now_us();
    int status = function ? function(args[0], args[1], args[2], args[3], args[4], args[5]) : -1;
    elapsed_us = now_us() - started_us;
    return status;
}

static void report(const char *step, int status)
{
    if (timed)
        printf("time %s %" PRIu64 "\n", step, elapsed_us);
    printf("%s: %d\n", step, status);
}

static const char *read_text(const char *path)
{
    CLEANUP(buffer_free) struct buffer text = { 0 };
    if (buffer_read_file(&text, path, SIZE_MAX) < 0)
        abort();
    return arena_strdup(&arena, buffer_string(&text));
}

static void show_output(const char *name)
{
    size_t size = 0;
    int status = CALL(arena_printf(&arena, "Get%sSize", name), program, &size);
    char *data = arena_alloc(&arena, size + 1, 1);
    status = status ?: CALL(arena_printf(&arena, "Get%s", name), program, data);
    struct digest digest = digest_of(data, size);
    printf("%s: %d, %zu bytes, %s\n", name, status, size,
           string_equal(name, "ProgramLog") ? data : digest_format(&digest).text);
}

static void compile(char *words)
{
    const char *options[MAX_ITEMS];
    size_t count = 0;
    for (char *word; (word = strsep(&words, " "));)
        if (*word)
            options[count++] = word;
    report("compile", CALL("CompileProgram", program, NUMBER(count), (const void *)options));

    static const char *const outputs[] = { "ProgramLog", "PTX", "CUBIN", "LTOIR", "OptiXIR" };
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        show_output(outputs[i]);
    const char *lowered = "";
    if (expression)
        report("lowered", CALL("GetLoweredName", program, expression, (void *)&lowered));
    puts(lowered);
}

static void misuse(void)
{
    const char *lowered;
    report("no room", CALL("GetPTXSize", program, NULL));
    report("no program", CALL("CompileProgram", NULL));
    report("unknown name", CALL("GetLoweredName", program, "absent", (void *)&lowered));
    report("late name", CALL("AddNameExpression", program, "absent"));
    report("no PCH", CALL("GetPCHCreateStatus", program));
}

static int cancel(UNUSED void *payload, UNUSED void *reserved)
{
    return 1;
}

static void create(const char *name, const char *path)
{
    if (program)
        CALL("DestroyProgram", (void *)&program);
    expression = NULL;
    report("source", CALL("CreateProgram", (void *)&program, read_text(path), name,
                          NUMBER(header_count), (const void *)headers, (const void *)header_names));
}

static void continue_in_child(void)
{
    int status;
    if (fork() > 0 && wait(&status) > 0)
        _exit(status != 0);
}

/* Does the step at @words and returns how many of them it took. */
static int do_step(char **words)
{
    const char *step = words[0];
    if (string_equal(step, "source")) {
        create(words[1], words[2]);
        return 3;
    }
    if (string_equal(step, "header")) {
        header_names[header_count] = words[1];
        headers[header_count++] = read_text(words[2]);
        return 3;
    }

    if (string_equal(step, "library")) {
        program = NULL;
        if (!(library = dlopen(words[1], RTLD_NOW)))
            abort();
    } else if (string_equal(step, "name")) {
        report(step, CALL("AddNameExpression", program, expression = words[1]));
    } else if (string_equal(step, "compile")) {
        compile(words[1]);
    } else if (string_equal(step, "shell")) {
        report(step, system(words[1])); /* NOLINT(bugprone-command-processor): the test's own */
    } else if (string_equal(step, "set")) {
        putenv(words[1]);
    } else {
        if (string_equal(step, "misuse"))
            misuse();
        else if (string_equal(step, "cancel"))
            report(step, CALL("SetFlowCallback", program, (const void *)cancel));
        else if (string_equal(step, "unload"))
            dlclose(library);
        else if (string_equal(step, "fork"))
            continue_in_child();
        else if (string_equal(step, "timed"))
            timed = true;
        else
            abort();
        return 1;
    }
    return 2;
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    for (int i = 1; i < argc;)
        i += do_step(argv + i);
    arena_free(&arena);
    return 0;
}
