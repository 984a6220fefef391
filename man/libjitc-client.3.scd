libjitc-client(3) "jitc @VERSION@"

# NAME

libjitc-client - get GPU code from the jitc compile cache

# SYNOPSIS

```
#include <jitc.h>

jitc_client *client;
jitc_result *result;
size_t size;

if (jitc_open(NULL, &client) < 0)
    return compile_without_jitc();
int r = jitc_compile(client,
                     &JITC_REQUEST(.source = text, .source_size = n,
                                   .target = "gfx1030", .options = "-DN=4"),
                     &result);
if (r == 0)
    load(jitc_result_binary(result, &size));
if (r == 0 || r == JITC_ERROR_REJECTED) {
    fputs(jitc_result_log(result), stderr);
    jitc_result_free(result);
}
jitc_close(client);
```

Build with *pkg-config --cflags --libs jitc-client*, or in CMake with
*find_package(jitc)* and the target *jitc::client*. The header is C99 and C++.
*JITC_REQUEST* is for C; in C++, write *jitc_request request = JITC_REQUEST_INIT;*
and set the members. *JITC_OPTIONS_INIT* and *JITC_BLOB_KEY_INIT* are the same.

# DESCRIPTION

The library sends source to *jitcd*(8) and returns a native binary, the metadata
needed to launch each kernel, and the build log. _jitc.h_ gives the contract of
each call, and _jitc-types.h_ describes the request and the metadata.

It never aborts, prints, starts a thread or changes a signal, and every wait has
a deadline. Any thread may use a client or a result, and both keep working in
the child of a fork. A queue or a lease belongs to one thread at a time.

A daemon that has stopped answering costs the process one wait of at most two
seconds. Calls then fail at once with *JITC_ERROR_UNAVAILABLE* until it answers.

## Clients

*jitc_open*(), *jitc_close*()
	Connect to the daemon, starting one for this user if none runs. Later calls
	reconnect by themselves after a restart.

*jitc_version*()
	The version of the library that is loaded.

*jitc_toolchain_id*()
	The identity of all that can change the code for a target, for the key of a
	cache of your own.

## Compiling

*jitc_compile*(), *jitc_compile_batch*()
	Block until there is a result, or one for each of many requests. Headers are
	read by your process, with its rights and working directory.

*jitc_queue_new*(), *jitc_queue_submit*(), *jitc_queue_fd*(), *jitc_queue_next*(), *jitc_queue_cancel*(), *jitc_queue_free*()
	The same without blocking: submit requests, poll one descriptor, and take
	their completions.

## Results

*jitc_result_binary*(), *jitc_result_log*()
	The code, and the log, which is the same on a hit.

*jitc_result_program*(), *jitc_result_kernel*()
	The kernels, their arguments and resources, and the printf formats.

*jitc_result_is_hit*(), *jitc_result_compile_us*(), *jitc_result_key*()
	Where the result came from, what its compile took, and its key as
	*jitcctl*(1) takes it.

*jitc_result_free*()
	Releases the result and all that came from it. Results outlive their client.

## Drivers with a compiler of their own

*jitc_blob_acquire*()
	Returns the blob stored under the driver's key, or the lease to produce it
	while others who ask wait. With the flag *JITC_BLOB_SCOPED*, the driver's name
	is part of the key. With *JITC_BLOB_NO_LEASE*, a miss is *-ENOENT* at once.

*jitc_machine_id*()
	The identity of chosen parts of this machine, for a blob's key.

*jitc_blob_put*()
	Stores a blob without a lease, with the time that it took to make.

*jitc_lease_add_file*(), *jitc_lease_is_contended*(), *jitc_lease_release*(), *jitc_lease_commit*(), *jitc_lease_free*()
	Name the files that the blob depends on, and store it or give up. A file
	counts with its contents, and a missing path with its absence. Of a
	directory only its existence counts, not what is in it.

*jitc_lease_add_file_after*()
	Names a path that the compiler has already tried, and whether it was found.
	The commit fails with *-ESTALE* if timestamps show a change since the lease
	began.

*jitc_blob_remove*(), *jitc_blob_replace*()
	Remove every blob of a key, and with the second store another in the same
	step. The key is then no longer looked up in bundles or the remote.

*jitc_blob_get*(), *jitc_blob_set*()
	A plain pair, in the shape of EGL_ANDROID_blob_cache.

## Counting

Each result and each lease is a hit or a miss in *jitcctl stats* and in the
summary of *jitcctl run*, under its target or its driver.

*jitc_count_unused*()
	Takes back the hit of a result that was not used, and the time that it saved.
	It becomes a miss with the reason, unless the caller asks again.

*jitc_count_bypass*()
	Counts a build that went around the cache.

# RETURN VALUE

Calls return 0, a negated *errno*(3) value, or one of the codes below.
*jitc_strerror*() gives a constant text for a code, and *jitc_last_error*() the
details of this thread's last failure.

*JITC_ERROR_REJECTED*
	The source does not compile. There is a result, which holds the log.

*JITC_ERROR_OPTION*
	A wrong option, target or language.

*JITC_ERROR_UNAVAILABLE*, *JITC_ERROR_VERSION*, *JITC_ERROR_PROTOCOL*
	No usable daemon can be reached. A driver should compile by itself.

*JITC_ERROR_LIMIT*
	The request is past a limit, which the error's text names.

*JITC_ERROR_CRASHED*, *JITC_ERROR_HUNG*, *JITC_ERROR_MEMORY*
	The compiler crashed, or ran past its time or its memory.

*JITC_ERROR_TOOLCHAIN*
	Something that the request needs is not installed.

# ENVIRONMENT

*JITC_SOCKET*, *JITC_CACHE_DIR*, *JITC_AUTOSTART* and *JITC_DISABLE*, as in
*jitcctl*(1). A setuid program ignores them and starts no daemon.

# SEE ALSO

*jitcctl*(1), *jitcd*(8)
