/* Times misses from CUDA C++ to a cubin, beside NVRTC and the clang command. Every source has a
 * constant of its own, so no cache at any level has its code. All three run warm: NVRTC is loaded,
 * jitc's worker has its prelude, and clang's files are in memory. */
#include "tests/support/harness.h"

#include <dlfcn.h>

#define CHIP "sm_90"
#define CUDA "/usr/local/cuda"
#define ROUNDS 21
#define CLANG_ROUNDS 3

static const struct {
    const char *name;
    const char *before_constant;
} samples[] = {
    { "small kernel",
      "extern \"C\" __global__ void saxpy(int n, float a, const float *x, float *y)\n"
      "{\n"
      "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
      "    if (i < n)\n"
      "        y[i] = a * x[i] + y[i] + " },
    { "cuda_fp16.h",
      "#include <cuda_fp16.h>\n"
      "extern \"C\" __global__ void haxpy(int n, __half a, const __half *x, float *y)\n"
      "{\n"
      "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
      "    if (i < n)\n"
      "        y[i] = __half2float(__hmul(a, x[i])) + y[i] + " },
};

static jitc_client *client;
static void *nvrtc;

static void with_jitc(const char *source)
{
    jitc_request request = request_for(source);
    request.language = JITC_LANGUAGE_CUDA;
    request.target = CHIP;
    jitc_result *result = NULL;
    CHECK(jitc_compile(client, &request, &result) == 0);
    CHECK(jitc_result_program(result)->kernel_count == 1 && !jitc_result_is_hit(result));
    jitc_result_free(result);
}

#define NVRTC(name, parameters, ...)                                                               \
    CHECK(((int(*) parameters)dlsym(nvrtc, #name))(__VA_ARGS__) == 0)

static void with_nvrtc(const char *source)
{
    static const char *const options[] = { "-arch=" CHIP, "-I" CUDA "/include" };
    void *program = NULL;
    size_t size = 0;
    NVRTC(nvrtcCreateProgram, (void **, const char *, const char *, int, void *, void *), &program,
          source, "k.cu", 0, NULL, NULL);
    NVRTC(nvrtcCompileProgram, (void *, int, const char *const *), program, COUNT_OF(options),
          options);
    NVRTC(nvrtcGetCUBINSize, (void *, size_t *), program, &size);
    CHECK(size > 0);
    NVRTC(nvrtcDestroyProgram, (void **), &program);
}

static void with_clang(const char *source)
{
    write_file("k.cu", source);
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid == 0) {
        execl(LLVM_ROOT "/bin/clang++", "clang++", "-w", "-O3", "--cuda-path=" CUDA,
              "--cuda-device-only", "--offload-arch=" CHIP, "-c", "k.cu", "-o", "k.cubin", NULL);
        _exit(EXIT_FAILURE);
    }
    CHECK(wait_for_child(pid) == 0);
}

static double time_ms(void (*compile)(const char *), size_t sample)
{
    static unsigned constant;
    const char *source = text_of("%s%u;\n}\n", samples[sample].before_constant, ++constant);
    uint64_t start = now_us();
    compile(source);
    return (double)(now_us() - start) / US_PER_MS;
}

static void compare(size_t sample)
{
    double ours[ROUNDS], theirs[ROUNDS], command[CLANG_ROUNDS];
    double our_first = time_ms(with_jitc, sample);
    double their_first = time_ms(with_nvrtc, sample);
    for (size_t i = 0; i < ROUNDS; i++) {
        ours[i] = time_ms(with_jitc, sample);
        theirs[i] = time_ms(with_nvrtc, sample);
    }
    for (size_t i = 0; i < CLANG_ROUNDS; i++)
        command[i] = time_ms(with_clang, sample);

    double jitc = quantile(ours, ROUNDS, 0.5), library = quantile(theirs, ROUNDS, 0.5);
    double clang = quantile(command, CLANG_ROUNDS, 0.5);
    printf("CUDA miss, %-13s jitc %6.1f ms   NVRTC %6.1f ms %5.2fx   clang and ptxas %6.0f ms "
           "%5.1fx   (first: jitc %.0f ms, NVRTC %.0f ms)\n",
           samples[sample].name, jitc, library, library / jitc, clang, clang / jitc, our_first,
           their_first);
}

int main(void)
{
    nvrtc = dlopen(CUDA "/lib64/libnvrtc.so", RTLD_NOW);
    if (!nvrtc) {
        puts("CUDA misses: skipped, as there is no CUDA toolkit in " CUDA);
        return 0;
    }
    pid_t daemon = start_daemon(NULL);
    client = open_client();
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        compare(i);
    jitc_close(client);
    stop_daemon(daemon);
    return 0;
}
