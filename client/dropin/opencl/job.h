/* What the layer and its helper program say to each other. deferred.h has the reasons for it. */
#pragma once

#include "client/dropin/core/cached.h"
#include "client/dropin/opencl/snapshot.h"

#define HELPER_FILE "jitc-opencl-helper"
#define REASON_NO_BINARY "the driver gives no usable binary"

/* A build or a link that the application's driver did, with all that it takes to do it again. */
struct helper_job {
    uint64_t id;
    enum job_step {
        JOB_KEEP,     /* it waits for JOB_START, or for the application's end */
        JOB_START,    /* only the ID is set */
        JOB_ANSWER,   /* it is done at once, and gets a job_answer in place of being stored */
        JOB_GIVE_WAY, /* only the key is set: the application is about to ask for that build */
    } step;
    struct digest key; /* the build's, which the ticket's may extend */

    struct span source; /* empty for a link */
    const char *options;
    bool has_options;
    struct snapshot *objects;
    size_t object_count;

    struct digest *devices; /* see driver_identify_device() */
    size_t device_count;
    const char **libraries; /* each after those that it needs, and so the driver's last */
    size_t library_count;
    const char **environment;
    size_t variable_count;
    const char *directory;
    bool is_under_valgrind;

    struct cached_ticket ticket; /* for JOB_ANSWER, only the conditions */
};

struct job_answer {
    const char *reason; /* why there is no snapshot, or empty */
    struct span snapshot;
};

extern const struct schema job_schema;
extern const struct schema job_answer_schema;

/* These carry one value over a stream socket, and return whether they could. */
bool job_send(int socket, const struct schema *schema, const void *value);
bool job_receive(int socket, const struct schema *schema, struct arena *arena, void *ret_value);

/* The @count @variables without those that load code into a process, and with a NULL after them. */
char **job_environment(const char *const *variables, size_t count, struct arena *arena);
