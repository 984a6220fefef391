/* The launch library as a program uses it, on the host. */
#include "client/include/jitc-launch.h"
#include "tests/support/harness.h"

#include <pthread.h>
#include <signal.h>

#define THREADS 4
#define ROUNDS 50
#define ITEMS 32

static const char source[] = "kernel void k(global int *out, int value, local int *scratch)\n"
                             "{\n"
                             "    local int shared;\n"
                             "    size_t i = get_local_id(0);\n"
                             "    shared = scratch[i] = value;\n"
                             "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                             "    out[get_global_id(0)] = shared + scratch[i ^ 1];\n"
                             "    if (get_global_id(0) == 0)\n"
                             "        printf(\"%d\", value);\n"
                             "}\n";

static jitc_client *client;
static jitc_result *result;
static jitc_device *device;
static jitc_module *module;

static void set_up(void)
{
    client = open_client();
    CHECK(jitc_compile(
              client,
              &JITC_REQUEST(.source = source, .source_size = strlen(source), .target = "host"),
              &result) == 0);
    CHECK(jitc_device_open(JITC_DEVICE_HOST, &device) == 0);
    CHECK(jitc_module_load(device, result, &module) == 0);
    jitc_launch_catch_faults();
}

static int launch(const jitc_buffer *out, int value, FILE *output)
{
    jitc_launch_arg args[] = { { .buffer = out },
                               { .data = &value, .size = sizeof(value) },
                               { .size = ITEMS * sizeof(int) } };
    return jitc_launch(module, &(jitc_launch_request){ .kernel = "k",
                                                       .args = args,
                                                       .arg_count = COUNT_OF(args),
                                                       .global_size = { ITEMS },
                                                       .local_size = { ITEMS / 4 },
                                                       .threads = 2,
                                                       .printf_output = output });
}

static void launch_and_check(jitc_buffer *out, int value)
{
    char printed[16] = "";
    FILE *output = fmemopen(printed, sizeof(printed), "w");
    CHECK(launch(out, value, output) == 0);
    fclose(output);
    CHECK(number_of(printed) == (unsigned)value);

    int values[ITEMS];
    CHECK(jitc_buffer_read(out, 0, values, sizeof(values)) == 0);
    for (size_t i = 0; i < ITEMS; i++)
        CHECK(values[i] == 2 * value);
}

static void *launch_often(void *number)
{
    jitc_buffer *out;
    CHECK(jitc_buffer_new(device, NULL, ITEMS * sizeof(int), &out) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        launch_and_check(out, (int)(intptr_t)number * 1000 + round);
        CHECK(launch(NULL, 0, NULL) == -EFAULT);
        CHECK(strstr(jitc_launch_error(), "invalid memory access"));
    }
    CHECK(jitc_buffer_read(out, ITEMS * sizeof(int), &(char){ 0 }, 1) == -EINVAL);
    jitc_buffer_free(out);
    return NULL;
}

/* Each has its own local memory, output and faults. */
static void side_by_side(UNUSED char **arguments)
{
    set_up();
    size_t descriptors = count_descriptors(getpid());
    pthread_t threads[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, launch_often, (void *)i) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    jitc_module_free(module);
    CHECK(count_descriptors(getpid()) == descriptors - 1);
    jitc_device_close(device);
    jitc_result_free(result);
    jitc_close(client);
}

static void exit_happily(UNUSED int number)
{
    _exit(EXIT_SUCCESS);
}

/* A fault outside a kernel is still the program's to handle. */
static void own_fault(UNUSED char **arguments)
{
    signal(SIGSEGV, exit_happily);
    set_up();
    CHECK(launch(NULL, 0, NULL) == -EFAULT);
    *(volatile char *)source = 0;
    CHECK(false);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        { "side-by-side", side_by_side },
        { "own-fault", own_fault },
        { 0 },
    };
    return run_scenario(scenarios, argc, argv);
}
