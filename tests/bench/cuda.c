/* Times misses from CUDA C++ to a cubin, beside NVRTC. Every source has a name and a constant of
 * its own, so no cache at any level has its code. Both run warm: NVRTC is loaded, jitc's worker has
 * its prelude, and the headers are in memory.
 *
 * Usage: cuda CUPY_INCLUDES */
#include "tests/support/harness.h"

#include <dlfcn.h>

#define CHIP "sm_90"
#define CUDA "/usr/local/cuda"
#define ROUNDS 7
#define FIRST_ROUNDS 3
#define MAX_OPTIONS 16

static const struct sample {
    const char *name;
    const char *includes;
    const char *before_constant;
    bool is_cupys;
} samples[] = {
    { "no headers", "",
      "extern \"C\" __global__ void saxpy(int n, float a, const float *x, float *y)\n"
      "{\n"
      "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
      "    if (i < n)\n"
      "        y[i] = a * x[i] + y[i] + ",
      false },
    { "cuda_fp16.h", "#include <cuda_fp16.h>\n",
      "extern \"C\" __global__ void haxpy(int n, __half a, const __half *x, float *y)\n"
      "{\n"
      "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
      "    if (i < n)\n"
      "        y[i] = __half2float(__hmul(a, x[i])) + y[i] + ",
      false },
    { "CUB", "#include <cub/block/block_load.cuh>\n#include <cub/block/block_reduce.cuh>\n",
      "extern \"C\" __global__ void sum(const int *x, int *y)\n"
      "{\n"
      "    using Reduce = cub::BlockReduce<int, 128>;\n"
      "    __shared__ Reduce::TempStorage storage;\n"
      "    int items[4];\n"
      "    cub::LoadDirectStriped<128>(threadIdx.x, x + 512 * blockIdx.x, items);\n"
      "    int sum = Reduce(storage).Sum(items);\n"
      "    if (threadIdx.x == 0)\n"
      "        y[blockIdx.x] = sum + ",
      false },
    { "libcu++", "#include <cuda/std/complex>\n#include <cuda/std/tuple>\n#include <cuda/atomic>\n",
      "extern \"C\" __global__ void count(const cuda::std::complex<float> *z, int *n)\n"
      "{\n"
      "    cuda::std::complex<float> w = z[threadIdx.x] * z[0];\n"
      "    cuda::std::pair<float, float> parts(w.real(), w.imag());\n"
      "    cuda::atomic_ref<int, cuda::thread_scope_device> total(*n);\n"
      "    total += (parts.first > parts.second) + ",
      false },
    { "cuRAND", "#include <curand_kernel.h>\n",
      "extern \"C\" __global__ void noise(unsigned long long seed, float *y)\n"
      "{\n"
      "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
      "    curandStatePhilox4_32_10_t state;\n"
      "    curand_init(seed, i, 0, &state);\n"
      "    y[i] = curand_uniform(&state) + ",
      false },
    { "CuPy",
      "#include <cupy/complex.cuh>\n#include <cupy/carray.cuh>\n#include <cupy/atomics.cuh>\n"
      "#include <cupy/math_constants.h>\n",
      "extern \"C\" __global__ void add(const CArray<float, 1, 1, 1> x, CArray<float, 1, 1, 1> y,\n"
      "                               CIndexer<1, 1> index)\n"
      "{\n"
      "    #pragma unroll 1\n"
      "    CUPY_FOR(i, index.size())\n"
      "        index.set(i), y[index.get()] = x[index.get()] + ",
      true },
};

struct program {
    const char *name, *source;
    const char *options[MAX_OPTIONS];
    int option_count;
};

static const char *cupy_includes;
static jitc_client *client;
static void *nvrtc;

static void with_jitc(struct program *program)
{
    jitc_request request = request_for(program->source);
    request.language = JITC_LANGUAGE_CUDA;
    request.target = CHIP;
    request.name = program->name;
    request.options = "";
    for (int i = 0; i < program->option_count; i++)
        request.options = text_of("%s %s", request.options, program->options[i]);
    jitc_result *result = NULL;
    CHECK(jitc_compile(client, &request, &result) == 0);
    CHECK(jitc_result_program(result)->kernel_count > 0 && !jitc_result_is_hit(result));
    jitc_result_free(result);
}

#define NVRTC(name, parameters, ...)                                                               \
    CHECK(((int(*) parameters)dlsym(nvrtc, #name))(__VA_ARGS__) == 0)

static void with_nvrtc(struct program *program)
{
    void *handle = NULL;
    size_t size = 0;
    NVRTC(nvrtcCreateProgram, (void **, const char *, const char *, int, void *, void *), &handle,
          program->source, program->name, 0, NULL, NULL);
    NVRTC(nvrtcCompileProgram, (void *, int, const char *const *), handle, program->option_count,
          program->options);
    NVRTC(nvrtcGetCUBINSize, (void *, size_t *), handle, &size);
    CHECK(size > 0);
    NVRTC(nvrtcDestroyProgram, (void **), &handle);
}

/* NVRTC finds its precompiled header only under the same name. */
static void with_nvrtc_pch(struct program *program)
{
    program->name = "k.cu";
    program->options[program->option_count++] = "-pch";
    with_nvrtc(program);
}

/* Sources have the same includes if they have the same @family. */
static double time_ms(void (*compile)(struct program *), const struct sample *sample,
                      unsigned family)
{
    static unsigned constant;
    constant++;
    struct program program = {
        .name = text_of("%u/k.cu", constant),
        .source = text_of("%s%s%u;\n}\n", sample->includes, sample->before_constant, constant),
    };
    const char **option = program.options;
    *option++ = "-arch=" CHIP;
    if (sample->is_cupys) {
        *option++ = "-default-device";
        *option++ = text_of("-I%s", cupy_includes);
    }
    *option++ = "-I" CUDA "/include";
    *option++ = "-I" CUDA "/include/cccl";
    *option++ = text_of("-Ifamily-%u", family);
    program.option_count = (int)(option - program.options);

    uint64_t start = now_us();
    compile(&program);
    return (double)(now_us() - start) / US_PER_MS;
}

static void compare(const struct sample *sample)
{
    double first[FIRST_ROUNDS], second[FIRST_ROUNDS], later[ROUNDS], theirs[ROUNDS], pch[ROUNDS];
    for (unsigned i = 0; i < FIRST_ROUNDS; i++) {
        first[i] = time_ms(with_jitc, sample, i);
        second[i] = time_ms(with_jitc, sample, i);
    }
    time_ms(with_nvrtc_pch, sample, 0);
    for (size_t i = 0; i < ROUNDS; i++) {
        theirs[i] = time_ms(with_nvrtc, sample, 0);
        later[i] = time_ms(with_jitc, sample, 0);
        pch[i] = time_ms(with_nvrtc_pch, sample, 0);
    }

    double plain = quantile(theirs, ROUNDS, 0.5);
    double ours[] = { quantile(first, FIRST_ROUNDS, 0.5), quantile(second, FIRST_ROUNDS, 0.5),
                      quantile(later, ROUNDS, 0.5) };
    printf("%-12s %7.1f %7.1f", sample->name, plain, quantile(pch, ROUNDS, 0.5));
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        printf("  %7.1f %5.2fx", ours[i], plain / ours[i]);
    putchar('\n');
}

/* The worker has started, and has compiled one line of OpenCL C. */
static pid_t start_with_worker(void)
{
    pid_t daemon = start_daemon(NULL);
    client = open_client();
    jitc_request request = request_for(text_of("kernel void k%d(void) {}", daemon));
    jitc_result *result = NULL;
    CHECK(jitc_compile(client, &request, &result) == 0);
    jitc_result_free(result);
    return daemon;
}

static void stop(pid_t daemon)
{
    jitc_close(client);
    stop_daemon(daemon);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    cupy_includes = argv[1];
    nvrtc = dlopen(CUDA "/lib64/libnvrtc.so", RTLD_NOW);
    CHECK(nvrtc);

    double their_first = time_ms(with_nvrtc, samples, 0), firsts[1 + FIRST_ROUNDS];
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        pid_t daemon = start_with_worker();
        firsts[i] = time_ms(with_jitc, samples, 0);
        stop(daemon);
    }
    printf("A worker's first CUDA compile: %.1f ms, or %.1f ms with an empty store; NVRTC's first: "
           "%.1f ms\n",
           quantile(firsts + 1, FIRST_ROUNDS, 0.5), firsts[0], their_first);

    pid_t daemon = start_with_worker();
    time_ms(with_jitc, samples, 0);
    printf("%-12s %7s %7s  %14s  %14s  %14s\n", "CUDA, ms", "NVRTC", "-pch", "jitc's first",
           "second", "later");
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        compare(&samples[i]);
    stop(daemon);
    return 0;
}
