/* Does the OpenCL calls that its arguments name, and prints all that an application can observe, so
 * that a run through the layer can be compared with one without it.
 *
 *     source FILE         make a program, which the later steps act on
 *     header NAME FILE    add a header for "compile"
 *     build OPTIONS       likewise build-first (one device), build-wrongly, compile, link
 *     callbacks           give those calls a callback from now on
 *     describe            print every query's answer, for the program and its kernels
 *     context             print the context's reference count
 *     launch              run the kernel "k" and print what it wrote; the kernel is kept
 *     items COUNT         the global size of launches from now on, in place of 4
 *     variable NAME       print an int of the program's, through two of Intel's extensions
 *     loader FILE         load another ICD loader, and make two calls through it
 *     scribble MIB        have a thread write over a buffer of that size from now on
 *     reload              replace the program by one made from its binaries
 *     release             release the program, then ask a kept kernel for it
 *     timed               print how long each build and launch takes, in microseconds
 *     ignore-children     ignore SIGCHLD
 *     watch-children      report SIGCHLD, fork handlers, and at the exit any child to wait for
 *     threads FILE        on four threads, build, launch and release three programs each
 *     shell COMMAND, quit (without running exit handlers), exit-from-thread */
#define CL_TARGET_OPENCL_VERSION 300
#include "proto/base/buffer.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#define MAX_ITEMS 16
#define RESULT_COUNT 4

static cl_context context;
static cl_command_queue queue;
static cl_device_id devices[MAX_ITEMS];
static cl_uint device_count;
static cl_program program;
static cl_kernel kept_kernel;
static cl_program headers[MAX_ITEMS];
static const char *header_names[MAX_ITEMS];
static cl_uint header_count;
static cl_program objects[MAX_ITEMS];
static cl_uint object_count;
static void(CL_CALLBACK *callback)(cl_program, void *);
static size_t items = RESULT_COUNT;
static bool timed;
static uint64_t started_us;

static char value[1 << 16];
static size_t value_size;

#define ASK(function, ...)                                                                         \
    show(#function, query, function(__VA_ARGS__, query, sizeof(value), value, &value_size))

static void show(const char *function, unsigned query, cl_int status)
{
    printf("%s %x: %d ", function, query, status);
    if (status == CL_SUCCESS && value_size == sizeof(void *) &&
        !memcmp(value, (void *)&program, value_size))
        fputs("the program", stdout);
    else if (status == CL_SUCCESS && value_size == sizeof(void *) &&
             !memcmp(value, (void *)&context, value_size))
        fputs("the context", stdout);
    else
        for (size_t i = 0; status == CL_SUCCESS && i < value_size; i++)
            printf(value[i] >= ' ' ? "%c" : "\\%02x", (unsigned char)value[i]);
    putchar('\n');
}

static void report(const char *step, cl_int status)
{
    if (timed)
        printf("time %s %" PRIu64 "\n", step, now_us() - started_us);
    printf("%s: %d\n", step, status);
}

static void CL_CALLBACK on_built(cl_program built, void *data)
{
    cl_build_status status = 0;
    if (built)
        clGetProgramBuildInfo(built, devices[0], CL_PROGRAM_BUILD_STATUS, sizeof(status), &status,
                              NULL);
    printf("callback: program %d, data %d, status %d\n", built == program, data == value, status);
}

static void CL_CALLBACK on_error(const char *text, UNUSED const void *details, UNUSED size_t size,
                                 UNUSED void *data)
{
    printf("context: %s\n", text);
}

static cl_program load(const char *path)
{
    CLEANUP(buffer_free) struct buffer text = { 0 };
    if (buffer_read_file(&text, path, SIZE_MAX) < 0)
        abort();
    return clCreateProgramWithSource(context, 1, (const char *[]){ buffer_string(&text) }, NULL,
                                     NULL);
}

static void describe_kernel(cl_kernel kernel)
{
    unsigned query;
    for (query = CL_KERNEL_FUNCTION_NAME; query <= CL_KERNEL_ATTRIBUTES; query++)
        ASK(clGetKernelInfo, kernel);
    for (query = CL_KERNEL_WORK_GROUP_SIZE; query <= CL_KERNEL_PRIVATE_MEM_SIZE; query++)
        ASK(clGetKernelWorkGroupInfo, kernel, devices[0]);
    for (cl_uint arg = 0; arg < 3; arg++)
        for (query = CL_KERNEL_ARG_ADDRESS_QUALIFIER; query <= CL_KERNEL_ARG_NAME; query++)
            ASK(clGetKernelArgInfo, kernel, arg);
    query = CL_PROGRAM_REFERENCE_COUNT;
    ASK(clGetProgramInfo, program);
}

static void describe_context(void)
{
    unsigned query = CL_CONTEXT_REFERENCE_COUNT;
    ASK(clGetContextInfo, context);
}

static void describe(void)
{
    unsigned query;
    for (query = CL_PROGRAM_REFERENCE_COUNT; query <= CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT;
         query++)
        if (query < CL_PROGRAM_DEVICES || query == CL_PROGRAM_SOURCE || query > CL_PROGRAM_BINARIES)
            ASK(clGetProgramInfo, program);
    for (cl_uint i = 0; i < device_count; i++)
        for (query = CL_PROGRAM_BUILD_STATUS; query <= CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE;
             query++)
            ASK(clGetProgramBuildInfo, program, devices[i]);
    printf("too little room: %d\n",
           clGetProgramBuildInfo(program, devices[0], CL_PROGRAM_BUILD_STATUS, 1, value, NULL));

    cl_int status;
    clCreateKernel(program, "absent", &status);
    printf("absent kernel: %d\n", status);
    cl_kernel kernels[MAX_ITEMS];
    cl_uint count = 0;
    printf("kernels: %d\n", clCreateKernelsInProgram(program, MAX_ITEMS, kernels, &count));
    for (cl_uint i = 0; i < count; i++) {
        describe_kernel(kernels[i]);
        clReleaseKernel(kernels[i]);
    }
}

/* Runs the kernel "k" of @from, which the caller then owns. */
static cl_int run(cl_program from, cl_int results[RESULT_COUNT], cl_kernel *ret_kernel)
{
    size_t size = RESULT_COUNT * sizeof(*results);
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, results, NULL);
    cl_kernel kernel = *ret_kernel = clCreateKernel(from, "k", &status);
    status = status ?: clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void *)&buffer);
    status = status ?: clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
    status = status ?: clEnqueueReadBuffer(queue, buffer, true, 0, size, results, 0, NULL, NULL);
    clReleaseMemObject(buffer);
    return status;
}

static void launch(void)
{
    cl_int results[RESULT_COUNT] = { 0 };
    report("launch", run(program, results, &kept_kernel));
    printf("results: %d %d %d %d\n", results[0], results[1], results[2], results[3]);
}

static void read_variable(const char *name)
{
    cl_platform_id platform;
    clGetDeviceInfo(devices[0], CL_DEVICE_PLATFORM, sizeof(cl_platform_id), (void *)&platform,
                    NULL);
    cl_int (*locate)(cl_device_id, cl_program, const char *, size_t *, void **) =
        clGetExtensionFunctionAddressForPlatform(platform, "clGetDeviceGlobalVariablePointerINTEL");
    cl_int (*fetch)(cl_command_queue, cl_program, const char *, cl_bool, size_t, size_t, void *,
                    cl_uint, const cl_event *, cl_event *) =
        clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueReadGlobalVariableINTEL");
    size_t size = 0;
    void *address = NULL;
    cl_int contents = 0;
    cl_event event = NULL;
    report("locate", locate(devices[0], program, name, &size, &address));
    report("fetch",
           fetch(queue, program, name, true, sizeof(contents), 0, &contents, 0, NULL, &event));
    printf("variable: %zu bytes, %d, event %d\n", size, contents, event != NULL);
}

static void use_loader(const char *path)
{
    void *loader = dlopen(path, RTLD_NOW | RTLD_DEEPBIND);
    __typeof__(clGetPlatformIDs) *list = dlsym(loader, "clGetPlatformIDs");
    __typeof__(clGetDeviceInfo) *ask = dlsym(loader, "clGetDeviceInfo");
    report("loader", list(0, NULL, &(cl_uint){ 0 })
                         ?: ask(devices[0], CL_DEVICE_NAME, sizeof(value), value, NULL));
}

static void *build_several(void *path)
{
    static _Atomic int last_number;
    for (int i = 0; i < 3; i++) {
        int number = ++last_number;
        char options[32];
        snprintf(options, sizeof(options), "-DN=%d", number);
        cl_program own = load(path);
        cl_int results[RESULT_COUNT] = { 0 };
        cl_kernel kernel;
        if (clBuildProgram(own, 0, NULL, options, NULL, NULL) != CL_SUCCESS ||
            run(own, results, &kernel) != CL_SUCCESS || results[0] != number)
            abort();
        clReleaseKernel(kernel);
        clReleaseProgram(own);
    }
    return NULL;
}

static size_t scribbled_size;

static void *scribble(void *memory)
{
    for (unsigned char round = 1;; round++) {
        memset(memory, round, scribbled_size);
        usleep(50 * US_PER_MS);
    }
    return NULL;
}

static void start_scribbling(size_t size)
{
    cl_mem buffer = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, size, NULL, NULL);
    void *memory =
        clEnqueueMapBuffer(queue, buffer, true, CL_MAP_WRITE, 0, size, 0, NULL, NULL, NULL);
    pthread_t thread;
    scribbled_size = size;
    if (!memory || pthread_create(&thread, NULL, scribble, memset(memory, 0, size)) != 0)
        abort();
}

static void *call_exit(UNUSED void *unused)
{
    exit(0);
}

static void on_threads(size_t count, void *(*function)(void *), void *argument)
{
    pthread_t threads[MAX_ITEMS];
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, function, argument) != 0)
            abort();
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static volatile sig_atomic_t child_signals;
static int forks;

static void on_child(UNUSED int number)
{
    child_signals++;
}

static void on_fork(void)
{
    forks++;
}

static void report_children(void)
{
    printf("children: %d signals, %d forks, wait %d\n", child_signals, forks,
           waitpid(-1, NULL, WNOHANG | __WALL));
}

static void watch_children(void)
{
    signal(SIGCHLD, on_child);
    pthread_atfork(on_fork, NULL, NULL);
    atexit(report_children);
}

static void reload(void)
{
    size_t sizes[MAX_ITEMS] = { 0 };
    unsigned char *binaries[MAX_ITEMS] = { 0 };
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(sizes), sizes, NULL);
    for (cl_uint i = 0; i < device_count; i++)
        binaries[i] = malloc(sizes[i] + 1);
    cl_int status =
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(binaries), (void *)binaries, NULL);
    if (status == CL_SUCCESS)
        program = clCreateProgramWithBinary(context, device_count, devices, sizes,
                                            (const unsigned char **)binaries, NULL, &status);
    report("reload", status);
    for (cl_uint i = 0; i < device_count; i++)
        free(binaries[i]);
}

static void release(void)
{
    report("release", clReleaseProgram(program));
    if (kept_kernel) {
        describe();
        describe_kernel(kept_kernel);
        report("release kernel", clReleaseKernel(MOVE(kept_kernel)));
    }
}

/* Returns whether @step is one of those that take options. */
static bool build(const char *step, const char *options)
{
    void *data = callback ? value : NULL;
    cl_int status;
    if (string_equal(step, "build")) {
        status = clBuildProgram(program, 0, NULL, options, callback, data);
    } else if (string_equal(step, "build-first")) {
        status = clBuildProgram(program, 1, devices, options, callback, data);
    } else if (string_equal(step, "build-wrongly")) {
        status = clBuildProgram(program, 1, NULL, options, callback, data);
    } else if (string_equal(step, "compile")) {
        status =
            clCompileProgram(program, 0, NULL, options, header_count, header_count ? headers : NULL,
                             header_count ? header_names : NULL, callback, data);
        objects[object_count++] = program;
    } else if (string_equal(step, "link")) {
        program = NULL;
        program = clLinkProgram(context, 0, NULL, options, object_count, objects, callback, data,
                                &status);
        object_count = 0;
        objects[object_count++] = program;
    } else {
        return false;
    }
    report(step, status);
    return true;
}

/* Does the step at @words and returns how many of them it took. */
static int do_step(char **words)
{
    const char *step = words[0];
    started_us = now_us();
    if (build(step, words[1]))
        return 2;
    if (string_equal(step, "source")) {
        program = load(words[1]);
        return 2;
    }
    if (string_equal(step, "header")) {
        header_names[header_count] = words[1];
        headers[header_count++] = load(words[2]);
        return 3;
    }
    if (string_equal(step, "variable")) {
        read_variable(words[1]);
        return 2;
    }
    if (string_equal(step, "loader")) {
        use_loader(words[1]);
        return 2;
    }
    if (string_equal(step, "scribble")) {
        start_scribbling(strtoul(words[1], NULL, 10) * MIB);
        return 2;
    }
    if (string_equal(step, "items")) {
        items = strtoul(words[1], NULL, 10);
        return 2;
    }
    if (string_equal(step, "threads")) {
        on_threads(4, build_several, words[1]);
        return 2;
    }
    if (string_equal(step, "shell")) {
        report(step, system(words[1])); /* NOLINT(bugprone-command-processor): the test's own */
        return 2;
    }

    if (string_equal(step, "callbacks"))
        callback = on_built;
    else if (string_equal(step, "timed"))
        timed = true;
    else if (string_equal(step, "describe"))
        describe();
    else if (string_equal(step, "launch"))
        launch();
    else if (string_equal(step, "reload"))
        reload();
    else if (string_equal(step, "release"))
        release();
    else if (string_equal(step, "ignore-children"))
        signal(SIGCHLD, SIG_IGN);
    else if (string_equal(step, "watch-children"))
        watch_children();
    else if (string_equal(step, "exit-from-thread"))
        on_threads(1, call_exit, NULL);
    else if (string_equal(step, "context"))
        describe_context();
    else
        _exit(string_equal(step, "quit") ? 0 : 2);
    return 1;
}

/* PIGLIT_CL_PLATFORM is the start of its name, as for piglit. */
static cl_platform_id choose_platform(void)
{
    cl_platform_id platforms[MAX_ITEMS];
    cl_uint count = 0;
    clGetPlatformIDs(MAX_ITEMS, platforms, &count);
    for (cl_uint i = 0; i < count; i++)
        if (clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof(value), value, NULL) ==
                CL_SUCCESS &&
            string_after(value, getenv("PIGLIT_CL_PLATFORM") ?: ""))
            return platforms[i];
    return NULL;
}

int main(int argc, char **argv)
{
    cl_platform_id platform = choose_platform();
    setlinebuf(stdout);
    if (!platform || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_ITEMS, devices,
                                    &device_count) != CL_SUCCESS)
        return 1;
    context = clCreateContext(NULL, device_count, devices, on_error, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, devices[0], NULL, NULL);
    for (int i = 1; i < argc;)
        i += do_step(argv + i);
    return 0;
}
