#include "daemon/config.h"

#include "daemon/resources.h"
#include "proto/base/ini.h"
#include "proto/base/log.h"
#include "proto/base/text.h"
#include "proto/format/schema.h"
#include "proto/wire/socket.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>

#define CONFIG_FILE_BYTES MIB
#define MEMORY_PER_WORKER GIB
#define MAX_WORKER_MEMORY (8 * GIB)
#define DETACHED_IDLE_EXIT_US (600 * US_PER_S)

enum setting_type {
    SETTING_PATH,
    SETTING_PATHS,
    SETTING_SIZE,
    SETTING_DURATION,
    SETTING_COUNT,
    SETTING_LEVEL,
    SETTING_TEXT,
    SETTING_SWITCH,
};

struct setting {
    const char *name;
    enum setting_type type;
    void *value;
    const char *initial; /* NULL where config_complete() works it out */
    uint64_t minimum;
    const char *help;
};

struct config config;
static struct arena strings;

/* clang-format off */
static const struct setting settings[] = {
    { "socket", SETTING_PATH, &config.socket, NULL, 0,
      "where to listen (systemd's socket, else $XDG_RUNTIME_DIR/jitc/socket)" },
    { "cache-dir", SETTING_PATH, &config.cache_dir, NULL, 0,
      "the store's folder ($CACHE_DIRECTORY, else ~/.cache/jitc)" },
    { "max-size", SETTING_SIZE, &config.max_bytes, "5G", 1,
      "the store's size cap" },
    { "shared-memory", SETTING_SIZE, &config.shared_memory_bytes, "256M", 0,
      "for hot entries, all users together; 0 turns it off" },
    { "bundle", SETTING_PATHS, &config.bundles, NULL, 0,
      "a read-only bundle to serve; may be repeated" },
    { "remote", SETTING_TEXT, &config.remote.settings.url, NULL, 0,
      "a shared store: redis://, rediss://, unix://, http://, https:// or s3://" },
    { "remote-secret-file", SETTING_PATH, &config.remote.settings.secret_file, NULL, 0,
      "the secret that encrypts and authenticates its entries" },
    { "remote-credentials-file", SETTING_PATH, &config.remote.settings.credentials_file, NULL, 0,
      "how to log in to it" },
    { "remote-group", SETTING_TEXT, &config.remote.settings.group, NULL, 0,
      "a Unix group whose members share compiled entries" },
    { "remote-namespace", SETTING_TEXT, &config.remote.settings.space, NULL, 0,
      "the user name to go by there, if the uid has none" },
    { "remote-read-only", SETTING_SWITCH, &config.remote.settings.read_only, "no", 0,
      "fetch, but never upload" },
    { "remote-read-ahead", SETTING_SIZE, &config.read_ahead_bytes, "64M", 0,
      "how much to fetch that a program has not yet asked for; 0 turns it off" },
    { "remote-s3-endpoint", SETTING_TEXT, &config.remote.settings.s3_endpoint, NULL, 0,
      "the server of an s3:// remote (Amazon's)" },
    { "remote-s3-region", SETTING_TEXT, &config.remote.settings.s3_region, NULL, 0,
      "its region" },
    { "remote-s3-addressing", SETTING_TEXT, &config.remote.settings.s3_addressing, NULL, 0,
      "where a request names the bucket: auto, path or virtual (auto)" },
    { "remote-socket", SETTING_PATH, &config.remote.socket, NULL, 0,
      "where systemd listens for jitc-remote (jitcd starts it itself)" },
    { "remote-timeout", SETTING_DURATION, &config.remote.timeout_us, "2", 1,
      "how long a miss waits for the remote" },
    { "device-libs", SETTING_PATH, &config.device_libs, NULL, 0,
      "the folder of ROCm's device libraries (ROCM_PATH's, /opt/rocm's or the toolchain's)" },
    { "cuda-dir", SETTING_PATH, &config.cuda_dir, NULL, 0,
      "the CUDA toolkit (/usr/local/cuda)" },
    { "worker", SETTING_PATH, &config.worker, NULL, 0,
      "the compiler program (the jitc-worker installed with jitcd)" },
    { "workers", SETTING_COUNT, &config.workers, NULL, 1,
      "compiles at once (one for each CPU, and 1G of memory, that the cgroup has)" },
    { "worker-memory", SETTING_SIZE, &config.worker_memory_bytes, NULL, 1,
      "the memory cap of a worker (8G, or the cgroup's memory if less)" },
    { "compile-timeout", SETTING_DURATION, &config.compile_timeout_us, "600", 1,
      "the time limit of a compile" },
    { "worker-idle", SETTING_DURATION, &config.worker_idle_us, "30", 1,
      "how long an idle worker stays" },
    { "rebuild", SETTING_COUNT, &config.rebuild, "1000", 0,
      "recent entries to compile again after a toolchain change" },
    { "max-connections", SETTING_COUNT, &config.max_connections, "4096", 1,
      "open connections of one user" },
    { "max-requests", SETTING_COUNT, &config.max_requests, "65536", 1,
      "queued requests of one user" },
    { "user-memory", SETTING_SIZE, &config.user_memory_bytes, "1G", MIB,
      "sources and answers that the daemon holds for one user" },
    { "idle-exit", SETTING_DURATION, &config.idle_exit_us, NULL, 1,
      "exit after this long with no client (600 with --detach, else never)" },
    { "log-level", SETTING_LEVEL, &config.log_priority, "info", 0,
      "error, warning, info or debug" },
};

static const struct {
    const char *placeholder;
    const char *expected;
} types[] = {
    [SETTING_PATH] = { "PATH", "a path" },
    [SETTING_PATHS] = { "PATH", "a path, up to 64 times" },
    [SETTING_SIZE] = { "SIZE", "a size such as 500M or 5G" },
    [SETTING_DURATION] = { "SECONDS", "a time such as 90 or 10m" },
    [SETTING_COUNT] = { "N", "a whole number" },
    [SETTING_LEVEL] = { "LEVEL", "error, warning, info or debug" },
    [SETTING_TEXT] = { "TEXT", "some text" },
    [SETTING_SWITCH] = { "yes|no", "yes or no" },
};
/* clang-format on */

#define REFUSE(...) (log_error(__VA_ARGS__), exit(EXIT_USAGE))

/* Paths are made absolute because the daemon leaves its working directory. */
static const char *absolute(const char *path)
{
    CLEANUP(freep) char *cwd = path[0] == '/' ? NULL : getcwd(NULL, 0);
    return cwd ? arena_printf(&strings, "%s/%s", cwd, path) : arena_strdup(&strings, path);
}

static int parse_level(const char *text, int *ret_priority)
{
    static const char *const names[] = { "error", "warning", "info", "debug", NULL };
    static const int priorities[] = { LOG_ERR, LOG_WARNING, LOG_INFO, LOG_DEBUG };
    int index = names_find(names, text);
    if (index >= 0)
        *ret_priority = priorities[index];
    return MIN(index, 0);
}

static int parse_switch(const char *text, bool *ret_value)
{
    static const char *const names[] = {
        "no", "yes", "false", "true", "off", "on", "0", "1", NULL
    };
    int index = names_find(names, text);
    *ret_value = index % 2 == 1;
    return MIN(index, 0);
}

static int parse(const struct setting *setting, const char *text)
{
    struct path_list *list = setting->value;
    switch (setting->type) {
    case SETTING_PATH:
        *(const char **)setting->value = absolute(text);
        return *text ? 0 : -EINVAL;
    case SETTING_PATHS:
        if (!*text || list->count == CONFIG_MAX_PATHS)
            return -EINVAL;
        list->paths[list->count++] = absolute(text);
        return 0;
    case SETTING_SIZE:
        return text_parse_size(text, setting->value);
    case SETTING_DURATION:
        return text_parse_duration(text, setting->value);
    case SETTING_COUNT:
        return text_parse_count(text, INT32_MAX, setting->value);
    case SETTING_TEXT:
        *(const char **)setting->value = *text ? arena_strdup(&strings, text) : NULL;
        return 0;
    case SETTING_SWITCH:
        return parse_switch(text, setting->value);
    default:
        return parse_level(text, setting->value);
    }
}

/* @where starts a complaint: "--", "FILE: " or "VARIABLE: ". */
static void apply(const struct setting *setting, const char *text, const char *where)
{
    if (parse(setting, text) < 0)
        REFUSE("%s%s: expected %s, not '%s'", where, setting->name, types[setting->type].expected,
               text);
    if (setting->minimum > 0 && *(uint64_t *)setting->value < setting->minimum)
        REFUSE("%s%s: '%s' is too small", where, setting->name, text);
}

static bool on_line(UNUSED void *context, const char *section, const char *name, char *value)
{
    ini_cut_comment(value);
    if (*section && !string_equal(section, "jitcd"))
        REFUSE("%s: unknown section [%s]", config.file, section);

    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const struct setting *setting = &settings[i];
        if (!string_equal(setting->name, name))
            continue;
        if ((setting->type == SETTING_PATH || setting->type == SETTING_PATHS) && value[0] != '/')
            REFUSE("%s: %s: expected a path from /, without quotes, not '%s'", config.file, name,
                   value);
        apply(setting, value, arena_printf(&strings, "%s: ", config.file));
        return true;
    }
    REFUSE("%s: unknown setting '%s'; jitcd --help lists them", config.file, name);
    return false;
}

/* Returns false if there is no such file and it is @optional. */
static bool read_file(const char *path, bool optional)
{
    CLEANUP(buffer_free) struct buffer text = { 0 };
    int r = path ? buffer_read_file(&text, path, CONFIG_FILE_BYTES) : -ENOENT;
    if (optional && (r == -ENOENT || r == -ENOTDIR || (r == -EACCES && access(path, F_OK) < 0)))
        return false;
    if (r < 0)
        REFUSE("cannot read %s: %s", path, strerror(-r));
    if (strlen(buffer_string(&text)) != text.size)
        REFUSE("%s has NUL bytes in it; if it is UTF-16, save it as UTF-8", path);
    /* Lines end only at LF, so a comment on the first line would hide every setting. */
    for (const char *at = buffer_string(&text); (at = strchr(at, '\r')); at++)
        if (at[1] != '\n' && at[1] != '\0')
            REFUSE("%s has lines that end in CR alone; save it with LF or CRLF", path);

    config.file = absolute(path);
    unsigned line = text.size > 0 ? ini_read(text.data, on_line, NULL) : 0;
    if (line != 0)
        REFUSE("%s:%u: expected 'name = value'", path, line);
    return true;
}

/* Returns the path of @leaf in an XDG base folder, or NULL if the user has no home. */
static const char *user_path(const char *variable, const char *in_home, const char *leaf)
{
    const char *base = getenv(variable);
    const char *home = getenv("HOME");
    if (base && base[0] == '/')
        return arena_printf(&strings, "%s/%s", base, leaf);
    return home && home[0] == '/' ? arena_printf(&strings, "%s/%s/%s", home, in_home, leaf) : NULL;
}

static void read_environment(const char *name, const char **value)
{
    const char *text = getenv(name);
    if (!string_is_empty(text))
        *value = absolute(text);
}

/* Every setting of the remote is also a variable: remote-secret-file is JITC_REMOTE_SECRET_FILE. */
static void read_remote_variables(void)
{
    for (const struct setting *setting = settings; setting < settings + COUNT_OF(settings);
         setting++) {
        if (!string_after(setting->name, "remote"))
            continue;
        char *name = arena_printf(&strings, "JITC_%s", setting->name);
        for (char *at = name; *at; at++)
            *at = *at == '-' ? '_' : (char)toupper(*at);
        if (!string_is_empty(getenv(name)))
            apply(setting, getenv(name), arena_printf(&strings, "%s: ", name));
    }
}

/* jitc-remote reads these files, after jitcd has left its working directory. */
static void anchor_remote_files(void)
{
    static const char *const names[] = { "SSL_CERT_FILE", "AWS_CA_BUNDLE", "AWS_CONFIG_FILE",
                                         "AWS_SHARED_CREDENTIALS_FILE" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = getenv(names[i]);
        if (!string_is_empty(path) && !string_after(path, "~/"))
            setenv(names[i], absolute(path), 1);
    }
}

static const char *helper_path(const char *name)
{
    char self[PATH_MAX] = "";
    char bin[PATH_MAX];
    char prefix[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        log_warning("cannot tell where jitcd is installed: %s", strerror(errno));
    path_folder(self, bin);
    path_folder(bin, prefix);
    return arena_printf(&strings, "%s/libexec/jitc/%s", prefix, name);
}

static void keep_within(uint64_t *bytes, int resource, const char *setting)
{
    uint64_t limit = resources_limit(resource);
    if (*bytes <= limit)
        return;
    log_info("a ulimit lowers %s to %" PRIu64 " MiB", setting, limit / MIB);
    *bytes = limit;
}

static void config_complete(void)
{
    if (config.detach)
        resources_shed_inherited();
    struct resources resources = resources_measure();
    if (!config.workers)
        config.workers = MAX(1, MIN(resources.cpus, resources.memory_bytes / MEMORY_PER_WORKER));
    if (!config.worker_memory_bytes)
        config.worker_memory_bytes = MIN(MAX_WORKER_MEMORY, resources.memory_bytes);
    /* The store and each hot index are one file. At the limit they would fail, not evict. */
    keep_within(&config.max_bytes, RLIMIT_FSIZE, "max-size");
    keep_within(&config.shared_memory_bytes, RLIMIT_FSIZE, "shared-memory");
    keep_within(&config.worker_memory_bytes, RLIMIT_DATA, "worker-memory");
    keep_within(&config.worker_memory_bytes, RLIMIT_AS, "worker-memory");
    config.is_worker_chosen = config.worker != NULL;
    if (!config.worker)
        config.worker = helper_path("jitc-worker");
    config.remote.program = helper_path("jitc-remote");
    config.remote.patience_us = config.compile_timeout_us;
    if (!config.idle_exit_us && config.detach)
        config.idle_exit_us = DETACHED_IDLE_EXIT_US;
    if (!config.cache_dir)
        read_environment("CACHE_DIRECTORY", &config.cache_dir);
    if (!config.cache_dir)
        config.cache_dir = user_path("XDG_CACHE_HOME", ".cache", "jitc");
}

static void print_help(void)
{
    puts("Usage: jitcd [OPTION...]\n"
         "Compile and cache GPU code for the programs that connect. Runs in the foreground.\n\n"
         "  --config FILE\n      instead of ~/.config/jitc/jitcd.conf or " JITC_CONFIG "\n"
         "  --detach\n      go to the background once the socket is ready\n"
         "  --help, --version\n\n"
         "Each of these is also a line 'name = value' of jitcd.conf. Defaults are in brackets.");
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const struct setting *setting = &settings[i];
        printf("  --%s %s\n      %s", setting->name, types[setting->type].placeholder,
               setting->help);
        if (setting->initial)
            printf(" (%s)", setting->initial);
        putchar('\n');
    }
}

enum { OPTION_CONFIG = 256, OPTION_DETACH, OPTION_HELP, OPTION_VERSION, OPTION_SETTING };

/* Leaves the settings for later, since they override the file that --config names. */
static const char *read_arguments(int argc, char **argv, const struct setting **ret_settings,
                                  const char **ret_values)
{
    struct option options[COUNT_OF(settings) + 5] = {
        { "config", required_argument, NULL, OPTION_CONFIG },
        { "detach", no_argument, NULL, OPTION_DETACH },
        { "help", no_argument, NULL, OPTION_HELP },
        { "version", no_argument, NULL, OPTION_VERSION },
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        options[4 + i] =
            (struct option){ settings[i].name, required_argument, NULL, OPTION_SETTING + (int)i };

    const char *file = NULL;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option >= OPTION_SETTING) {
            *ret_settings++ = &settings[option - OPTION_SETTING];
            *ret_values++ = optarg;
        } else if (option == OPTION_CONFIG) {
            file = optarg;
        } else if (option == OPTION_DETACH) {
            config.detach = true;
        } else if (option == OPTION_VERSION) {
            puts("jitcd " JITC_VERSION);
            exit(EXIT_SUCCESS);
        } else if (option == OPTION_HELP || option == 'h') {
            print_help();
            exit(EXIT_SUCCESS);
        } else {
            REFUSE("jitcd --help lists the options");
        }
    }
    if (optind < argc)
        REFUSE("unexpected argument '%s'", argv[optind]);
    return file;
}

void config_load(int argc, char **argv)
{
    const struct setting **given = ARENA_NEW(&strings, const struct setting *, (size_t)argc);
    const char **values = ARENA_NEW(&strings, const char *, (size_t)argc);
    const char *file = read_arguments(argc, argv, given, values);

    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (settings[i].initial)
            apply(&settings[i], settings[i].initial, "");

    /* The system's file names the system's socket and folders, which are not a user's to take. */
    bool is_users_own = config.detach || (geteuid() != 0 && getenv("XDG_RUNTIME_DIR"));
    if (file) {
        read_file(file, false);
    } else if (!read_file(user_path("XDG_CONFIG_HOME", ".config", "jitc/jitcd.conf"), true) &&
               read_file(JITC_CONFIG, true) && is_users_own) {
        config.socket = config.cache_dir = NULL;
    }

    read_environment("JITC_SOCKET", &config.socket);
    read_environment("JITC_CACHE_DIR", &config.cache_dir);
    read_environment("ROCM_PATH", &config.rocm_path);
    read_remote_variables();
    anchor_remote_files();
    for (size_t i = 0; given[i]; i++)
        apply(given[i], values[i], "--");
    config_complete();
}
