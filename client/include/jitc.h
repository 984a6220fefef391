/* libjitc-client: GPU code from the jitc compile cache.
 *
 *     jitc_client *client;
 *     jitc_result *result;
 *     jitc_open(NULL, &client);
 *     jitc_compile(client, &JITC_REQUEST(.source = text, .source_size = n,
 *                                        .target = "gfx1030", .options = "-DN=4"), &result);
 *     const void *elf = jitc_result_binary(result, &size);
 *     jitc_result_free(result);
 *     jitc_close(client);
 *
 * Calls return 0 or a negative code: an enum jitc_error or a negated errno value. Outputs are set
 * only on success unless a call says otherwise. The _free and _close calls accept NULL.
 *
 * The library is a guest in your process. It never aborts, prints, starts a thread or changes a
 * signal, and every wait has a deadline. Any thread may use a client or a result, and both keep
 * working in the child of a fork. A queue or a lease belongs to one thread at a time; in the child
 * of a fork it can only be freed.
 *
 * A daemon that has stopped answering costs the process one wait of at most 2 s. The calls of every
 * client then fail at once with JITC_ERROR_UNAVAILABLE, until the daemon answers again. */
#ifndef JITC_H
#define JITC_H

#include "jitc-types.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifndef JITC_API
#define JITC_API __attribute__((visibility("default")))
#endif

typedef struct jitc_client jitc_client;
typedef struct jitc_result jitc_result;
typedef struct jitc_queue jitc_queue;
typedef struct jitc_lease jitc_lease;

/* These are for C, which has compound literals. */
#define JITC_REQUEST(...) ((jitc_request){ .struct_size = sizeof(jitc_request), __VA_ARGS__ })
#define JITC_OPTIONS(...) ((jitc_options){ .struct_size = sizeof(jitc_options), __VA_ARGS__ })
#define JITC_BLOB_KEY(...) ((jitc_blob_key){ .struct_size = sizeof(jitc_blob_key), __VA_ARGS__ })

/* These are for C and C++: write `jitc_request request = JITC_REQUEST_INIT;` and set members. */
#define JITC_REQUEST_INIT JITC_SIZED_INIT(jitc_request)
#define JITC_OPTIONS_INIT JITC_SIZED_INIT(jitc_options)
#define JITC_BLOB_KEY_INIT JITC_SIZED_INIT(jitc_blob_key)

#ifdef __cplusplus
extern "C++" {
template <typename Struct> static inline Struct jitc_sized_init()
{
    Struct value = Struct();
    value.struct_size = sizeof(value);
    return value;
}
}
#define JITC_SIZED_INIT(type) jitc_sized_init<type>()
#else
#define JITC_SIZED_INIT(type) { .struct_size = sizeof(type) }
#endif

/* The version of the library that is loaded, such as "0.1.1". */
JITC_API const char *jitc_version(void);

/*
 * Errors
 */

/* A constant text for @code. */
JITC_API const char *jitc_strerror(int code);

/* What this thread's last failed call has to say: the option, the limit, the socket. It lasts
 * until the thread's next call. */
JITC_API const char *jitc_last_error(void);

/*
 * Clients
 */

enum jitc_log_level { JITC_LOG_ERROR, JITC_LOG_INFO };

/* Called on the thread that uses the client, which it must not use itself. */
typedef void jitc_log_function(void *context, enum jitc_log_level level, const char *message);

typedef struct jitc_options {
    size_t struct_size;
    const char *socket; /* if NULL: JITC_SOCKET, else the user's socket, else the system's */
    bool no_autostart;  /* never start a daemon, as with JITC_AUTOSTART=0 */
    jitc_log_function *log;
    void *log_context;

    /* If set, a call that blocks asks this ten times a second, on its own thread. Once it returns
     * false, the call fails with -ECANCELED. Queues have jitc_queue_cancel() instead. */
    bool (*keep_waiting)(void *context);
    void *wait_context;
} jitc_options;

/* Connects to the daemon, starting one for this user if none runs. @options may be NULL. Fails
 * promptly with JITC_ERROR_UNAVAILABLE if there is none to be had. Later calls reconnect by
 * themselves when the daemon restarts. */
JITC_API int jitc_open(const jitc_options *options, jitc_client **ret_client);

/* No call may be under way, and its queues and leases must have been freed. Results outlive it. */
JITC_API void jitc_close(jitc_client *client);

#define JITC_ID_SIZE 65

/* Writes, in hex, the identity of all that can change the code for @target. Use it in the key of
 * any cache of your own. */
JITC_API int jitc_toolchain_id(jitc_client *client, const char *target, char id[JITC_ID_SIZE]);

/*
 * Compiling
 */

/* Returns 0 and the result for @request, compiling it on a miss. @request is borrowed for this
 * call. JITC_ERROR_REJECTED also gives a result, with the log and no binary. Blocks until the
 * request's timeout at most, and then returns -ETIMEDOUT. */
JITC_API int jitc_compile(jitc_client *client, const jitc_request *request,
                          jitc_result **ret_result);

/* Does @count requests at once, and sets each of @ret_codes and @ret_results (NULL where there is
 * none) as jitc_compile() would. Returns 0 if all succeeded, else the first failure's code. */
JITC_API int jitc_compile_batch(jitc_client *client, const jitc_request *const *requests,
                                size_t count, jitc_result **ret_results, int *ret_codes);

/*
 * Results. All that these return belongs to the result.
 */

JITC_API void jitc_result_free(jitc_result *result);

/* Aligned to 16 bytes and followed by a NUL, so text can be used as a string. */
JITC_API const void *jitc_result_binary(const jitc_result *result, size_t *ret_size);
JITC_API const char *jitc_result_log(const jitc_result *result);

/* The kernels, their arguments and the rest of the metadata. NULL only if memory runs out. */
JITC_API const jitc_program *jitc_result_program(const jitc_result *result);

/* The kernel called @name, or NULL. */
JITC_API const jitc_kernel *jitc_result_kernel(const jitc_result *result, const char *name);

/* Whether it came without a compile of its own. */
JITC_API bool jitc_result_is_hit(const jitc_result *result);

/* What the compile took, whenever it ran: on a hit, the time saved. */
JITC_API uint64_t jitc_result_compile_us(const jitc_result *result);

/* Writes the request's key in hex, as `jitcctl inspect` and `jitcctl purge` take it. */
JITC_API void jitc_result_key(const jitc_result *result, char key[JITC_ID_SIZE]);

/*
 * Compiling without blocking
 */

typedef struct jitc_completion {
    uint64_t id;
    void *context;
    int code;            /* as from jitc_compile(); if negative, jitc_last_error() says more */
    jitc_result *result; /* yours to free; NULL if there is none */
} jitc_completion;

JITC_API int jitc_queue_new(jitc_client *client, jitc_queue **ret_queue);

/* Cancels what is still under way. */
JITC_API void jitc_queue_free(jitc_queue *queue);

/* Starts @request, which is copied. It completes exactly once, with @context. @ret_id may be NULL.
 */
JITC_API int jitc_queue_submit(jitc_queue *queue, const jitc_request *request, void *context,
                               uint64_t *ret_id);

/* Makes a request complete with -ECANCELED. Returns -ENOENT if it is no longer under way. */
JITC_API int jitc_queue_cancel(jitc_queue *queue, uint64_t id);

/* A descriptor that is readable whenever jitc_queue_next() has work to do, or a negative code. It
 * belongs to the queue. */
JITC_API int jitc_queue_fd(jitc_queue *queue);

/* Does the queue's work, which includes reading headers for the compiler, and returns the next
 * completion. Waits up to @timeout_ms for one, or if that is negative until a request's own
 * timeout. Returns -EAGAIN if none is ready, and -ENOENT if no request is under way. */
JITC_API int jitc_queue_next(jitc_queue *queue, int timeout_ms, jitc_completion *ret_completion);

/*
 * Blobs, for drivers with a compiler of their own. A blob is as right as its key.
 */

enum jitc_blob_flag {
    JITC_BLOB_SCOPED = 1 << 0,  /* the driver's name is part of the key */
    JITC_BLOB_NO_LEASE = 1 << 1 /* a miss is -ENOENT at once, even while another holds the lease */
};

typedef struct jitc_blob_key {
    size_t struct_size;
    const void *data; /* all that can change the blob, but for the files added to its lease */
    size_t size;
    const char *driver;  /* for `jitcctl stats` and `list`; in the key only if scoped */
    const char *name;    /* for `jitcctl list`; not in the key */
    uint32_t timeout_ms; /* how long to wait for another's lease; if 0, 15 minutes */
    uint32_t lease_ms;   /* how long others wait for ours; if 0, the daemon's compile timeout */
    uint64_t flags;      /* enum jitc_blob_flag */
} jitc_blob_key;

/* Writes, in hex, the identity of this machine's architecture and of its @parts (enum
 * jitc_machine_part). Put it in the key of a blob that is not right on every machine. */
JITC_API int jitc_machine_id(uint32_t parts, char id[JITC_ID_SIZE]);

/* Sets exactly one output, and the other to NULL: the blob, as a result's binary, or the lease to
 * produce it. Whoever asks while a lease is held waits for it to end. */
JITC_API int jitc_blob_acquire(jitc_client *client, const jitc_blob_key *key,
                               jitc_result **ret_result, jitc_lease **ret_lease);

/* Makes the blob depend on what @path is now: a file with its contents, a directory, or nothing. Of
 * a directory only its existence counts, not what is in it, so add each path that your compiler
 * tries there. Call it before your compiler looks. */
JITC_API int jitc_lease_add_file(jitc_lease *lease, const char *path);

/* The same, for a compiler that says only afterwards where it looked and whether it @found anything
 * there. Call it before the lease is released. The commit fails with -ESTALE unless the times of
 * the file, and of the links and directories that lead to it, are from before the lease began. */
JITC_API int jitc_lease_add_file_after(jitc_lease *lease, const char *path, bool found);

/* Whether someone waits for this lease. Does not block. */
JITC_API bool jitc_lease_is_contended(jitc_lease *lease);

/* Says that the compile is over and lets others go ahead. The blob can still be committed later. */
JITC_API void jitc_lease_release(jitc_lease *lease);

/* Stores the blob and ends the lease. Returns -ESTALE, and stores nothing, if one of its files
 * could not be read or changed during the compile. */
JITC_API int jitc_lease_commit(jitc_lease *lease, const void *data, size_t size);
JITC_API void jitc_lease_free(jitc_lease *lease);

/* Stores a blob that depends on no file and took @compile_us to make. It needs no lease, and ends
 * one that is held. */
JITC_API int jitc_blob_put(jitc_client *client, const jitc_blob_key *key, const void *data,
                           size_t size, uint64_t compile_us);

/* Removes every blob of @key, whatever files it depends on; that there is none is no failure. From
 * then on the key is not looked up in bundles or the remote, which may hold the same bad blob, so
 * the next jitc_blob_acquire() gets a lease. Returns once the store has recorded it. */
JITC_API int jitc_blob_remove(jitc_client *client, const jitc_blob_key *key);

/* The same, and in the same step stores a blob that depends on no file. It needs no lease, and
 * ends one that is held. Others get the old blob or the new one, and never a miss in between. */
JITC_API int jitc_blob_replace(jitc_client *client, const jitc_blob_key *key, const void *data,
                               size_t size);

/* A plain pair, in the shape of EGL_ANDROID_blob_cache. jitc_blob_get() returns the blob's size, or
 * 0 on a miss or a failure, and copies the blob only if it fits in @capacity. */
JITC_API size_t jitc_blob_get(jitc_client *client, const void *key, size_t key_size, void *value,
                              size_t capacity);
JITC_API int jitc_blob_set(jitc_client *client, const void *key, size_t key_size, const void *value,
                           size_t size);

/*
 * Counting. Each result and each lease is a hit or a miss in `jitcctl stats` and in the summary of
 * `jitcctl run`, under its target or its driver. These calls add what only the caller knows.
 */

/* Takes back the hit of @result, and the time that it saved, because it was not used for @reason.
 * It becomes a miss, unless the caller @asks_again for the same build, which then counts by itself.
 * Does nothing the second time, or if @result is no hit. @result stays yours. */
JITC_API void jitc_count_unused(jitc_client *client, jitc_result *result, const char *reason,
                                bool asks_again);

/* Counts a build that @driver did without the cache, under @reason. */
JITC_API void jitc_count_bypass(jitc_client *client, const char *driver, const char *reason);

#ifdef __cplusplus
}
#endif

#endif
