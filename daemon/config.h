/* The daemon's settings: from the command line, else the environment, else jitcd.conf. */
#pragma once

#include "daemon/remote/remote.h"

#define CONFIG_MAX_PATHS 64

struct path_list {
    const char *paths[CONFIG_MAX_PATHS];
    size_t count;
};

/* Paths are absolute, and NULL if not set. */
struct config {
    const char *file; /* the one that was read */
    bool detach;
    const char *socket;
    const char *cache_dir;
    uint64_t max_bytes;
    uint64_t shared_memory_bytes;
    struct path_list bundles;
    struct remote_options remote;
    uint64_t read_ahead_bytes;

    const char *worker;
    bool is_worker_chosen; /* by a setting, so that its absence is a fault */
    const char *device_libs;
    const char *rocm_path; /* from ROCM_PATH */
    const char *cuda_dir;
    uint64_t workers;
    uint64_t worker_memory_bytes;
    uint64_t compile_timeout_us;
    uint64_t worker_idle_us;
    uint64_t rebuild;

    uint64_t max_connections;
    uint64_t max_requests;
    uint64_t user_memory_bytes;
    uint64_t idle_exit_us;
    int log_priority;
};

extern struct config config;

/* Beyond the slots, there is room for workers that wait for files, and for other users' turns. */
static inline uint64_t config_max_workers(void)
{
    return 2 * config.workers + 2;
}

#define EXIT_USAGE 2
#define EXIT_SERVICE 3

/* Fills in @config. Exits after --help and --version, and with EXIT_USAGE on a wrong setting. */
void config_load(int argc, char **argv);
