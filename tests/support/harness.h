/* What the test and benchmark programs share. Any failure ends the program with a message. */
#pragma once

#include "client/lib/call.h"
#include "proto/format/record.h"

#include <stdio.h>

#define TARGET "gfx1030"

#if defined(__SANITIZE_ADDRESS__)
#define MEMORY_IS_MEASURABLE false /* freed memory is held back */
#else
#define MEMORY_IS_MEASURABLE true
#endif

#define CHECK(condition) ((condition) ? (void)0 : harness_fail(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void harness_fail(const char *file, int line, const char *condition);

struct scenario {
    const char *name;
    void (*run)(char **arguments);
};

/* Runs the scenario that the first argument names. The list ends with an empty one. */
int run_scenario(const struct scenario *scenarios, int argc, char **argv);

/* The text lasts until the program exits. For one thread at a time. */
PRINTF_LIKE(1) char *text_of(const char *format, ...);
unsigned number_of(const char *text);

/* Rewrites the file in place, so that it keeps its inode. */
void write_file(const char *path, const char *text);
size_t count_descriptors(pid_t pid);

/* A figure of /proc/PID/status, such as "RssAnon". */
uint64_t process_kib(pid_t pid, const char *name);

/* A xorshift generator, so that a seed means the same everywhere. */
uint32_t random_below(uint64_t *state, uint32_t bound);

/* Sorts @samples. */
double quantile(double *samples, size_t count, double fraction);

jitc_client *open_client(void);
jitc_request request_for(const char *source);

/* Checks that the result's one kernel is called @name, frees it, and says if it was a hit. */
bool expect_kernel(jitc_result *result, const char *name);
bool compile_expecting(jitc_client *client, const char *source, const char *name);

/* One of this user's counters, over all targets. */
uint64_t read_counter(jitc_client *client, const char *name);
size_t count_jobs(jitc_client *client, const char *state);
size_t count_waiters(jitc_client *client); /* of the oldest job */
void wait_for_jobs(jitc_client *client, const char *state, size_t count);

/* Starts the build's jitcd with @options, which end in NULL, and waits until it is ready. */
pid_t start_daemon(const char *const *options);
void stop_daemon(pid_t pid);

/* The exit status, or 128 and the signal. */
int wait_for_child(pid_t pid);

/* A source that keeps the compiler busy for hours, in little memory. Each @number is another key.
 */
const char *endless_source(unsigned number);
