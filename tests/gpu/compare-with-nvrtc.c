/* Compiles a CUDA source with jitc and with NVRTC, runs each kernel of both on the same input, and
 * prints "same NAME" or the first word that differs. tests/gpu/idioms/idiom.cuh describes a kernel.
 *
 * Usage: compare-with-nvrtc LIBNVRTC TARGET SOURCE [OPTION...] */
#include "proto/base/buffer.h"
#include "tests/support/harness.h"

#include <dlfcn.h>

#define BLOCKS 4
#define THREADS 128
#define WORDS 4096

/* The variables that the host fills, in a source that has them. */
static const char *const host_variables[] = { "host_table", "host_scale" };

/* Every argument of the calls made here is an integer or a pointer. */
#define CALL(library, name, ...) ((int (*)())symbol(library, name))(__VA_ARGS__)
#pragma GCC diagnostic ignored "-Wstrict-prototypes"

static void *cuda;
static uint32_t input[WORDS];

static void *symbol(void *library, const char *name)
{
    void *found = library ? dlsym(library, name) : NULL;
    CHECK(found);
    return found;
}

static void *compile_with_nvrtc(const char *path, const char *source, char **options, int count)
{
    void *nvrtc = dlopen(path, RTLD_NOW), *program = NULL;
    size_t size = 0;
    CHECK(CALL(nvrtc, "nvrtcCreateProgram", &program, source, "k.cu", 0, NULL, NULL) == 0);
    bool failed = CALL(nvrtc, "nvrtcCompileProgram", program, count, options) != 0;
    CHECK(CALL(nvrtc, failed ? "nvrtcGetProgramLogSize" : "nvrtcGetCUBINSize", program, &size) ==
          0);
    char *output = calloc(1, size + 1);
    CHECK(CALL(nvrtc, failed ? "nvrtcGetProgramLog" : "nvrtcGetCUBIN", program, output) == 0);
    if (failed)
        fputs(output, stderr);
    CHECK(!failed);
    return output;
}

static jitc_result *compile_with_jitc(const char *target, const char *source, char **options,
                                      int count)
{
    CLEANUP(buffer_free) struct buffer joined = { 0 };
    for (int i = 0; i < count; i++)
        buffer_printf(&joined, "\"%s\" ", options[i]);
    jitc_result *result = NULL;
    int r = jitc_compile(open_client(),
                         &JITC_REQUEST(.language = JITC_LANGUAGE_CUDA, .source = source,
                                       .source_size = strlen(source), .target = target,
                                       .options = buffer_string(&joined)),
                         &result);
    if (r < 0)
        fputs(result ? jitc_result_log(result) : jitc_last_error(), stderr);
    CHECK(r == 0);
    return result;
}

static void *load(const void *cubin)
{
    void *module = NULL;
    CHECK(CALL(cuda, "cuModuleLoadData", &module, cubin) == 0);
    for (size_t i = 0; i < COUNT_OF(host_variables); i++) {
        uint64_t address = 0;
        size_t size = 0;
        if (CALL(cuda, "cuModuleGetGlobal_v2", &address, &size, module, host_variables[i]) == 0)
            CHECK(CALL(cuda, "cuMemcpyHtoD_v2", address, input, size) == 0);
    }
    return module;
}

static void run(void *module, const char *kernel, uint32_t *output)
{
    uint64_t in = 0, out = 0;
    void *function = NULL, *arguments[] = { &in, &out };
    CHECK(CALL(cuda, "cuMemAlloc_v2", &in, sizeof(input)) == 0);
    CHECK(CALL(cuda, "cuMemAlloc_v2", &out, sizeof(input)) == 0);
    CHECK(CALL(cuda, "cuMemcpyHtoD_v2", in, input, sizeof(input)) == 0);
    CHECK(CALL(cuda, "cuMemsetD8_v2", out, 0, sizeof(input)) == 0);
    CHECK(CALL(cuda, "cuModuleGetFunction", &function, module, kernel) == 0);
    CHECK(CALL(cuda, "cuLaunchKernel", function, BLOCKS, 1, 1, THREADS, 1, 1, 0, NULL, arguments,
               NULL) == 0);
    CHECK(CALL(cuda, "cuMemcpyDtoH_v2", output, out, sizeof(input)) == 0);
}

static bool compare(void *ours, void *theirs, const char *kernel)
{
    static uint32_t got[WORDS], expected[WORDS], zeros[WORDS];
    run(theirs, kernel, expected);
    run(ours, kernel, got);
    if (memcmp(expected, zeros, sizeof(zeros)) == 0) {
        printf("%s writes nothing\n", kernel);
        return false;
    }
    for (size_t i = 0; i < WORDS; i++) {
        if (got[i] != expected[i]) {
            printf("%s: word %zu is %#x, and NVRTC's is %#x\n", kernel, i, got[i], expected[i]);
            return false;
        }
    }
    printf("same %s\n", kernel);
    return true;
}

int main(int argc, char **argv)
{
    CHECK(argc >= 4);
    setlinebuf(stdout);
    struct buffer source = { 0 };
    CHECK(buffer_read_file(&source, argv[3], SIZE_MAX) == 0);
    const char *target = argv[2];
    argv[3] = text_of("-arch=%s", target);
    jitc_result *result = compile_with_jitc(target, source.data, argv + 3, argc - 3);
    void *cubin = compile_with_nvrtc(argv[1], source.data, argv + 3, argc - 3);

    uint64_t seed = 1;
    for (size_t i = 0; i < WORDS; i++)
        input[i] = random_below(&seed, 1 << 16) << 16 | random_below(&seed, 1 << 16);
    void *context = NULL;
    cuda = dlopen("libcuda.so.1", RTLD_NOW);
    CHECK(CALL(cuda, "cuInit", 0) == 0 && CALL(cuda, "cuCtxCreate_v2", &context, 0, 0) == 0);

    size_t size = 0;
    void *ours = load(jitc_result_binary(result, &size)), *theirs = load(cubin);
    const jitc_program *program = jitc_result_program(result);
    bool same = true;
    for (size_t i = 0; i < program->kernel_count; i++)
        same &= compare(ours, theirs, program->kernels[i]->symbol);
    return !same;
}
