/* shaders FILE...: times GLSL to SPIR-V beside glslc, a shader's hit beside a kernel's, and how the
 * time of a compile grows with the module. shaders.sh gives it a scratch folder. */
#include "tests/support/harness.h"

#include <math.h>
#include <spawn.h>
#include <sys/param.h>

#define ROUNDS 3
#define HITS 20000
#define SOURCE_BYTES 5120
#define SMALL_MODULE 500
#define GROWTH 4

#define HEADER "#version 450\nlayout(binding = 0) buffer Data { float d[]; };\n"

static jitc_client *client;

static double time_command(const char *const *argv)
{
    uint64_t start = now_us();
    pid_t child;
    CHECK(posix_spawnp(&child, argv[0], NULL, NULL, (char **)argv, environ) == 0);
    CHECK(wait_for_child(child) == 0);
    return (double)(now_us() - start) / US_PER_MS;
}

/* Both are whole commands that write a file. The best of a few runs is that of a warm worker. */
static void time_misses(char **files, int count, const char *level)
{
    const char *environment = "--target-env=vulkan1.2";
    double ours = 0, theirs = 0;

    for (int i = 0; i < count; i++) {
        double our_best = INFINITY, their_best = INFINITY;
        for (int round = 0; round < ROUNDS; round++) {
            our_best = fmin(
                our_best, time_command((const char *[]){ "jitcctl", "compile", files[i], "--target",
                                                         "spirv", "--no-cache", "-o", "ours.spv",
                                                         "--", environment, level, NULL }));
            their_best = fmin(their_best,
                              time_command((const char *[]){ "glslc", environment, level, files[i],
                                                             "-o", "theirs.spv", NULL }));
        }
        ours += log(our_best) / count;
        theirs += log(their_best) / count;
    }
    printf("GLSL to SPIR-V, %-3s, a miss, %d shaders: %.1f ms; glslc %.1f ms; %.1fx\n", level,
           count, exp(ours), exp(theirs), exp(theirs - ours));
}

/* In microseconds, the best of a few rounds. */
static double time_request(const jitc_request *request, int repeats)
{
    double best = INFINITY;

    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = now_us();
        for (int i = 0; i < repeats; i++) {
            jitc_result *result = NULL;
            CHECK(jitc_compile(client, request, &result) == 0);
            jitc_result_free(result);
        }
        best = fmin(best, (double)(now_us() - start) / repeats);
    }
    return best;
}

static jitc_request shader_request(const char *source, const char *target)
{
    return JITC_REQUEST(.source = source, .source_size = strlen(source), .name = "s.comp",
                        .language = JITC_LANGUAGE_GLSL, .target = target);
}

static void time_hits(void)
{
    jitc_request shader =
        shader_request(text_of("%-*s", SOURCE_BYTES, HEADER "void main() { d[0] = 1; }"), "spirv");
    jitc_request kernel =
        request_for(text_of("%-*s", SOURCE_BYTES, "kernel void k(global float *d) { *d = 1; }"));
    double ours = time_request(&shader, HITS), theirs = time_request(&kernel, HITS);

    printf("GLSL to SPIR-V, a hit: %.2f us; an OpenCL kernel's %.2f us; %.2fx\n", ours, theirs,
           theirs / ours);
}

/* A module of @count functions, each with a loop and a branch, in a tree of calls. */
static const char *generate(int count)
{
    CLEANUP(buffer_free) struct buffer text = { 0 };

    buffer_add_string(&text, HEADER);
    for (int i = count; i > 0; i--) {
        buffer_printf(&text,
                      "float f%d(float x) {\n for (int i = 0; i < d.length(); i++) if (x < d[i]) x "
                      "= x * d[i + %d] + 1;\n",
                      i, i % 16);
        for (int child = 2 * i; child <= MIN(2 * i + 1, count); child++)
            buffer_printf(&text, " x = f%d(x);\n", child);
        buffer_add_string(&text, " return x;\n}\n");
    }
    buffer_add_string(&text, "void main() { d[0] = f1(d[1]); }\n");
    return text_of("%s", buffer_string(&text));
}

enum step { TO_SPIRV, TO_IR, STEPS };

static void time_steps(int functions, double ret_us[STEPS])
{
    jitc_request request = shader_request(generate(functions), "spirv");
    jitc_result *module = NULL;

    request.flags = JITC_NO_CACHE;
    ret_us[TO_SPIRV] = time_request(&request, 1);
    CHECK(jitc_compile(client, &request, &module) == 0);

    request.source = jitc_result_binary(module, &request.source_size);
    request.language = JITC_LANGUAGE_SPIRV;
    request.target = TARGET;
    request.output = JITC_OUTPUT_OBJECT;
    ret_us[TO_IR] = time_request(&request, 1);
    jitc_result_free(module);
}

static void time_growth(void)
{
    static const char *const names[STEPS] = { "GLSL to SPIR-V", "SPIR-V to LLVM IR" };
    double small[STEPS], large[STEPS];

    time_steps(SMALL_MODULE, small);
    time_steps(GROWTH * SMALL_MODULE, large);
    for (int step = 0; step < STEPS; step++)
        printf("%s: %d functions %.0f ms; %d times as many %.0f ms; %.1f times as long\n",
               names[step], SMALL_MODULE, small[step] / US_PER_MS, GROWTH, large[step] / US_PER_MS,
               large[step] / small[step]);
}

int main(int argc, char **argv)
{
    pid_t daemon = start_daemon((const char *[]){ NULL });

    CHECK(argc > 1);
    client = open_client();
    time_misses(argv + 1, argc - 1, "-O0");
    time_misses(argv + 1, argc - 1, "-O");
    time_hits();
    time_growth();
    jitc_close(client);
    stop_daemon(daemon);
    return EXIT_SUCCESS;
}
