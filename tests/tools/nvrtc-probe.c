/* Does the calls of a run-time compiler that its arguments name, and prints all that an application
 * can observe. It loads the library as the Python frameworks do, and needs no vendor's header.
 *
 *     library PATH        dlopen() it, for the later steps; "unload" closes it
 *     symbols VERSION     call nvJitLink's functions of a version, such as _13_0
 *   NVRTC and hiprtc:
 *     header NAME FILE    add a header for "source"
 *     source NAME FILE    make a program
 *     name EXPRESSION     add a name expression
 *     compile OPTIONS     compile with options between spaces, then print the log, the digest of
 *                         each output and the lowered name of the last expression
 *     misuse              make calls that NVRTC refuses
 *     outputs             print the outputs again
 *     heap SIZE           set the size of the heap for precompiled headers
 *     pch                 print the status of the precompiled header, and the heap that it needs
 *     cancel              set a callback that cancels the compile
 *   nvJitLink and hiprtc's links:
 *     link OPTIONS        make a link
 *     data TYPE FILE      add an input from memory; "file" gives its path
 *     complete            link, and print as "compile" does
 *   libnvvm:
 *     program             make a program, for "verify OPTIONS" and "compile OPTIONS"
 *     module FILE         add a module; "lazy" adds it lazily
 *   OpenCL:
 *     opencl FILE OPTIONS build a program, and print its kernels' names
 *
 *     save FILE           write the last code that was printed and is not empty
 *     timed               print how long each call takes, in microseconds
 *     interrupt COMMAND   stop at each tick of CPU time to run it, until it succeeds
 *     thread STEPS end    do these steps on a new thread, beside the later ones
 *     fork                do the later steps in a child
 *     shell COMMAND
 *     set VARIABLE=VALUE
 *
 * A name in the code that starts with "mark_" is printed too, since not every compiler gives the
 * same bytes twice. */
#include "proto/base/arena.h"
#include "proto/base/buffer.h"
#include "proto/base/digest.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>

#define MAX_ITEMS 64

#define CL_DEVICE_TYPE_ALL 0xffffffff
#define CL_PROGRAM_KERNEL_NAMES 0x1168
#define HIPRTC_JIT_IR_TO_ISA_OPT_EXT 10000

enum api { NVRTC, HIPRTC, NVJITLINK, NVVM, OPENCL };
static const struct {
    const char *prefix, *telltale, *outputs[7];
} apis[] = {
    { "nvrtc", "nvrtcVersion", { "ProgramLog", "PTX", "CUBIN", "LTOIR", "OptiXIR", "TileIR" } },
    { "hiprtc", "hiprtcVersion", { "ProgramLog", "Code", "Bitcode" } },
    { "nvJitLink", "nvJitLinkVersion", { "ErrorLog", "InfoLog", "LinkedCubin", "LinkedPtx" } },
    { "nvvm", "nvvmVersion", { "ProgramLog", "CompiledResult" } },
    { "cl", "clBuildProgram", { NULL } },
};

static __thread struct arena arena;
static __thread enum api api;
static __thread const char *version;
static __thread void *library, *program, *link_state;
static __thread const char *expression;
static __thread const char *headers[MAX_ITEMS], *header_names[MAX_ITEMS];
static __thread size_t header_count;
static __thread struct span last_code;
static __thread uint64_t elapsed_us;
static bool timed;
static const char *interruption;
static pthread_t threads[MAX_ITEMS];
static size_t thread_count;

#define POINTER_CALL(name, ...) call(name, (const void *[8]){ __VA_ARGS__ })
#define CALL(name, ...) status_of(POINTER_CALL(name, __VA_ARGS__))
#define NUMBER(count) ((void *)(uintptr_t)(count))

static void *call(const char *name, const void **args)
{
    typedef const void *word;
    void *(*function)(word, word, word, word, word, word, word, word) =
        dlsym(library, arena_printf(&arena, "%s%s%s%s", version ? "__" : "", apis[api].prefix, name,
                                    version ?: ""));
    uint64_t started_us = now_us();
    void *result =
        function ? function(args[0], args[1], args[2], args[3], args[4], args[5], args[6], args[7])
                 : NUMBER(-1);
    elapsed_us = now_us() - started_us;
    return result;
}

static int status_of(void *result)
{
    return (int)(intptr_t)result;
}

static void report(const char *step, int status)
{
    if (timed)
        printf("time %s %" PRIu64 "\n", step, elapsed_us);
    printf("%s: %d\n", step, status);
}

static struct span read_file(const char *path)
{
    CLEANUP(buffer_free) struct buffer text = { 0 };
    if (buffer_read_file(&text, path, SIZE_MAX) < 0)
        return span_of("", 0);
    return span_of(arena_copy(&arena, buffer_string(&text), text.size), text.size);
}

static const char *read_text(const char *path)
{
    if (access(path, R_OK) < 0)
        abort();
    return read_file(path).data;
}

static void show_mark(struct span code)
{
    const char *mark = memmem(code.data, code.size, "mark_", 5);
    if (mark)
        printf("%.*s\n", (int)strspn(mark, "abcdefghijklmnopqrstuvwxyz_"), mark);
}

static void show_code(const char *name, int status, struct span code)
{
    struct digest digest = digest_of(code.data, code.size);
    printf("%s: %d, %zu bytes, %s\n", name, status, code.size, digest_format(&digest).text);
    show_mark(code);
    if (code.size > 0)
        last_code = code;
}

static void show_output(void *handle, const char *name)
{
    size_t size = 0;
    int status = CALL(arena_printf(&arena, "Get%sSize", name), handle, &size);
    char *data = arena_alloc(&arena, size + 1, 1);
    status = status ?: CALL(arena_printf(&arena, "Get%s", name), handle, data);
    if (strstr(name, "Log"))
        printf("%s: %d, %zu bytes, %s\n", name, status, size, data);
    else
        show_code(name, status, span_of(data, size));
}

static void show_outputs(void *handle)
{
    for (const char *const *name = apis[api].outputs; *name; name++)
        show_output(handle, *name);
}

static const char **split(const char *line, size_t *ret_count)
{
    const char **options = ARENA_NEW(&arena, const char *, MAX_ITEMS);
    char *words = arena_strdup(&arena, line);
    *ret_count = 0;
    for (char *word; (word = strsep(&words, " "));)
        if (*word)
            options[(*ret_count)++] = word;
    return options;
}

static void compile(const char *line)
{
    size_t count;
    const void *options = (const void *)split(line, &count);
    report("compile", CALL("CompileProgram", program, NUMBER(count), options));
    show_outputs(program);
    const char *lowered = "";
    if (expression)
        report("lowered", CALL("GetLoweredName", program, expression, (void *)&lowered));
    puts(lowered);
}

static void verify(const char *line)
{
    size_t count;
    const void *options = (const void *)split(line, &count);
    report("verify", CALL("VerifyProgram", program, NUMBER(count), options));
    show_output(program, "ProgramLog");
}

static void create_link(const char *line)
{
    size_t count;
    const void *options = (const void *)split(line, &count);
    const int names[] = { HIPRTC_JIT_IR_TO_ISA_OPT_EXT, HIPRTC_JIT_IR_TO_ISA_OPT_EXT + 1 };
    const void *values[] = { options, NUMBER(count) };
    if (link_state)
        (void)(api == HIPRTC ? CALL("LinkDestroy", link_state)
                             : CALL("Destroy", (void *)&link_state));
    report("link", api == HIPRTC
                       ? CALL("LinkCreate", NUMBER(2), names, (void *)values, (void *)&link_state)
                       : CALL("Create", (void *)&link_state, NUMBER(count), options));
}

static void add_input(const char *step, const char *type_text, const char *path)
{
    void *type = NUMBER(strtol(type_text, NULL, 10));
    struct span data = read_file(path);
    report(step, string_equal(step, "file")
                     ? CALL(api == HIPRTC ? "LinkAddFile" : "AddFile", link_state, type, path)
                     : CALL(api == HIPRTC ? "LinkAddData" : "AddData", link_state, type, data.data,
                            NUMBER(data.size), path));
    if (api == NVJITLINK)
        show_output(link_state, "ErrorLog");
}

static void complete(void)
{
    struct span code = span_of("", 0);
    int status = CALL(api == HIPRTC ? "LinkComplete" : "Complete", link_state, (void *)&code.data,
                      &code.size);
    report("complete", status);
    if (api == HIPRTC)
        show_code("Linked", status, code);
    else
        show_outputs(link_state);
}

static void add_module(const char *step, const char *path)
{
    struct span data = read_file(path);
    report(step, CALL(string_equal(step, "lazy") ? "LazyAddModuleToProgram" : "AddModuleToProgram",
                      program, data.data, NUMBER(data.size), path));
}

static void build_opencl(const char *path, const char *options)
{
    /* Drivers do not let two threads list their devices for the first time. */
    static pthread_mutex_t first_calls = PTHREAD_MUTEX_INITIALIZER;
    void *platform, *device;
    pthread_mutex_lock(&first_calls);
    if (CALL("GetPlatformIDs", NUMBER(1), (void *)&platform) ||
        CALL("GetDeviceIDs", platform, NUMBER(CL_DEVICE_TYPE_ALL), NUMBER(1), (void *)&device))
        abort();
    void *context = POINTER_CALL("CreateContext", NULL, NUMBER(1), (void *)&device);
    pthread_mutex_unlock(&first_calls);

    const char *text = read_text(path);
    char names[256] = "";
    void *built = POINTER_CALL("CreateProgramWithSource", context, NUMBER(1), (void *)&text);
    report("build", CALL("BuildProgram", built, NULL, NULL, options));
    CALL("GetProgramInfo", built, NUMBER(CL_PROGRAM_KERNEL_NAMES), NUMBER(sizeof(names)), names);
    puts(names);
    CALL("ReleaseProgram", built);
    CALL("ReleaseContext", context);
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

static void show_pch(void)
{
    size_t size = 0;
    report("PCH", CALL("GetPCHCreateStatus", program));
    report("heap needed", CALL("GetPCHHeapSizeRequired", program, &size));
    printf("%zu bytes of heap\n", size);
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

static void open_library(const char *path)
{
    program = link_state = NULL;
    version = NULL;
    if (!(library = dlopen(path, RTLD_NOW)))
        abort();
    api = OPENCL;
    while (api > NVRTC && !dlsym(library, apis[api].telltale))
        api--;
}

static void save(const char *path)
{
    FILE *file = fopen(path, "w");
    if (!file || fwrite(last_code.data, last_code.size, 1, file) != 1 || fclose(file))
        abort();
}

static int run_shell(const char *command)
{
    return system(command); /* NOLINT(bugprone-command-processor): the test's own */
}

/* This is a signal handler, which glibc's system() allows because it allocates nothing. */
static void on_tick(UNUSED int number)
{
    int saved_errno = errno;
    if (run_shell(interruption) != 0)
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 1 }, NULL);
    errno = saved_errno;
}

static void interrupt(const char *command)
{
    sigaction(SIGVTALRM, &(struct sigaction){ .sa_handler = on_tick, .sa_flags = SA_RESTART },
              NULL);
    interruption = command;
    on_tick(0);
}

static void join_threads(void)
{
    while (thread_count > 0)
        pthread_join(threads[--thread_count], NULL);
}

static void continue_in_child(void)
{
    int status;
    join_threads();
    pid_t child = fork();
    if (child > 0 && waitpid(child, &status, 0) > 0)
        _exit(status != 0);
}

static void *do_steps(void *words);

static int start_thread(char **words)
{
    int count = 1;
    pthread_create(&threads[thread_count++], NULL, do_steps, (void *)(words + 1));
    while (!string_equal(words[count], "end"))
        count++;
    return count + 1;
}

static bool do_step_of_three(const char *step, char *first, char *second)
{
    if (string_equal(step, "source")) {
        create(first, second);
    } else if (string_equal(step, "header")) {
        header_names[header_count] = first;
        headers[header_count++] = read_text(second);
    } else if (string_equal(step, "data") || string_equal(step, "file")) {
        add_input(step, first, second);
    } else if (string_equal(step, "opencl")) {
        build_opencl(first, second);
    } else {
        return false;
    }
    return true;
}

static bool do_step_of_two(const char *step, char *word)
{
    if (string_equal(step, "library"))
        open_library(word);
    else if (string_equal(step, "symbols"))
        version = word;
    else if (string_equal(step, "name"))
        report(step, CALL("AddNameExpression", program, expression = word));
    else if (string_equal(step, "compile"))
        compile(word);
    else if (string_equal(step, "verify"))
        verify(word);
    else if (string_equal(step, "link"))
        create_link(word);
    else if (string_equal(step, "module") || string_equal(step, "lazy"))
        add_module(step, word);
    else if (string_equal(step, "heap"))
        report(step, CALL("SetPCHHeapSize", NUMBER(strtol(word, NULL, 10))));
    else if (string_equal(step, "save"))
        save(word);
    else if (string_equal(step, "interrupt"))
        interrupt(word);
    else if (string_equal(step, "shell"))
        report(step, run_shell(word));
    else if (string_equal(step, "set"))
        putenv(word);
    else
        return false;
    return true;
}

/* Does the step at @words and returns how many of them it took. */
static int do_step(char **words)
{
    const char *step = words[0];
    if (string_equal(step, "thread"))
        return start_thread(words);
    if (words[1] && words[2] && do_step_of_three(step, words[1], words[2]))
        return 3;
    if (words[1] && do_step_of_two(step, words[1]))
        return 2;

    if (string_equal(step, "misuse"))
        misuse();
    else if (string_equal(step, "outputs"))
        show_outputs(program);
    else if (string_equal(step, "pch"))
        show_pch();
    else if (string_equal(step, "cancel"))
        report(step, CALL("SetFlowCallback", program, (const void *)cancel));
    else if (string_equal(step, "program"))
        report(step, CALL("CreateProgram", (void *)&program));
    else if (string_equal(step, "complete"))
        complete();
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

static void *do_steps(void *words)
{
    for (char **word = words; *word && !string_equal(*word, "end");)
        word += do_step(word);
    arena_free(&arena);
    return NULL;
}

int main(UNUSED int argc, char **argv)
{
    setlinebuf(stdout);
    do_steps((void *)(argv + 1));
    join_threads();
    return 0;
}
