/* Every message between a client and the daemon, and between the daemon and a worker.
 *
 * A client opens a conversation with an id of its choice, and may have many under way. Each ends
 * with one reply that is marked final below, with MESSAGE_ERROR, or with the client's CANCEL.
 *
 *     client                daemon                   worker
 *     GET ----------------> |                        |
 *         <---- OFFER ----- | once for each variant  |
 *     VERDICT ------------> | (final if it holds)    |
 *         <-- NEED_INPUT -- | none held              |
 *     INPUT --------------> | ------- WORK --------> |
 *         <---- LOOKUP ---- | <------ LOOKUP ------- |  any number of times
 *     FILES --------------> | ------- FILES -------> |
 *         <---- ANSWER ---- | <------ DONE --------- |
 *
 * INPUT may follow GET unasked, so that a compile starts while the client does other things.
 * A client that waits for another's compile gets LOOKUPs too, to learn if its files are the same.
 * A blob's GET gets LEASE in place of NEED_INPUT, and the client ends it with PUT or CANCEL. */
#pragma once

#include "proto/format/entry.h"
#include "proto/format/request.h"

#define PROTOCOL_VERSION 1

/* Each message, with the schema of its body, or NULL if that is empty. NAME_schema describes
 * struct NAME_message or struct NAME. A message's number is its place, so a new one goes last. */
/* clang-format off */
#define MESSAGES(X)                                                                                \
    X(MESSAGE_ERROR, &error_schema)             /* its number and layout hold in every version */  \
    X(MESSAGE_OK, NULL)                         /* final */                                        \
    X(MESSAGE_GET, &get_schema)                                                                    \
    X(MESSAGE_OFFER, &answer_schema)            /* check its files, and send a verdict */          \
    X(MESSAGE_VERDICT, &verdict_schema)                                                            \
    X(MESSAGE_ANSWER, &answer_schema)           /* final */                                        \
    X(MESSAGE_NEED_INPUT, NULL)                                                                    \
    X(MESSAGE_INPUT, &request_schema)                                                              \
    X(MESSAGE_LOOKUP, &lookup_schema)                                                              \
    X(MESSAGE_FILES, &file_list_schema)         /* with contents, in the order of the paths */     \
    X(MESSAGE_LEASE, NULL)                                                                         \
    X(MESSAGE_CONTENDED, NULL)                  /* someone waits for this lease */                 \
    X(MESSAGE_PUT, &entry_schema)               /* a blob that was made here -> OK */              \
    X(MESSAGE_CANCEL, NULL)                     /* no reply */                                     \
    X(MESSAGE_COUNT, &counter_schema)           /* adds one to "passed.NAME" -> OK */              \
    X(MESSAGE_MAP, NULL)                        /* -> MAP, with the hot index's descriptors */     \
    X(MESSAGE_PING, NULL)                       /* -> PING */                                      \
    X(MESSAGE_GET_STATUS, &entry_filter_schema) /* for the filter's uid -> STATUS */               \
    X(MESSAGE_STATUS, &status_schema)           /* final */                                        \
    X(MESSAGE_GET_TOOLCHAIN, NULL)              /* -> TOOLCHAIN */                                 \
    X(MESSAGE_TOOLCHAIN, &toolchain_schema)     /* final; also a worker's first message */         \
    X(MESSAGE_LIST, &list_schema)               /* -> ENTRIES */                                   \
    X(MESSAGE_ENTRIES, &entry_list_schema)      /* a page of a few megabytes; final */             \
    X(MESSAGE_PURGE, &purge_schema)             /* -> TALLY */                                     \
    X(MESSAGE_VERIFY, &purge_schema)            /* removes what is damaged -> TALLY */             \
    X(MESSAGE_TALLY, &tally_schema)             /* final */                                        \
    X(MESSAGE_WORK, &work_schema)                                                                  \
    X(MESSAGE_GET_PARTS, &get_parts_schema)     /* -> PARTS */                                     \
    X(MESSAGE_PARTS, &part_list_schema)         /* the data is empty for those not stored */       \
    X(MESSAGE_PUT_PARTS, &part_list_schema)     /* kept only if a good DONE follows */             \
    X(MESSAGE_DONE, &done_schema)                                                                  \
    X(MESSAGE_UNUSED, &unused_schema)           /* -> OK, unless its id is 0 */                    \
    X(MESSAGE_IMPORT, &entry_schema)            /* an entry of a bundle -> OK */                   \
    X(MESSAGE_REMOVE, &entry_schema)            /* the blobs of its key -> OK */                   \
    X(MESSAGE_REPLACE, &entry_schema)           /* REMOVE and PUT in one step -> OK */             \
    X(MESSAGE_OPEN_WINDOW, NULL)                /* -> OK, with the window's descriptor */          \
    X(MESSAGE_GET_MANY, &get_many_schema)       /* -> OFFERS */                                    \
    X(MESSAGE_OFFERS, &offers_schema)           /* final */                                        \
    X(MESSAGE_TAKEN, &taken_schema)             /* no reply */                                     \
    X(MESSAGE_CLOSE_WINDOW, NULL)               /* no reply */                                     \
    X(MESSAGE_PROGRAM, &program_message_schema) /* -> REMOTE, unless its id is 0 */                \
    X(MESSAGE_REMOTE, &remote_description_schema) /* final */                                      \
    X(MESSAGE_AWAIT_UPLOADS, &await_schema)     /* -> UPLOADS */                                   \
    X(MESSAGE_PUSH, &entry_filter_schema)       /* uploads a page of entries -> UPLOADS */         \
    X(MESSAGE_UPLOADS, &uploads_schema)         /* final */                                        \
    X(MESSAGE_CHECK_FILES, &file_list_schema)   /* -> FILES, up to the first that differs */       \
    X(MESSAGE_RISKS_SHORTCUT, NULL)             /* from a worker; no reply */
/* clang-format on */

#define MESSAGE_NAME(name, schema) name,
enum message_type { MESSAGES(MESSAGE_NAME) MESSAGE_TYPE_COUNT };

struct error_message {
    int32_t code; /* enum jitc_error, or a negated errno value */
    const char *text;
};

enum get_mode {
    GET_COMPILE,
    GET_COMPILE_AFRESH,
    GET_BLOB, /* a miss is -ENOENT */
    GET_BLOB_OR_LEASE,
    GET_BLOB_UNCOUNTED, /* as GET_BLOB, for a part of something that counts once as a whole */
    /* Only the lease, for work in the background on a miss that has been counted; -EBUSY if it is
     * taken. Its time runs only while someone waits. */
    GET_BACKGROUND_LEASE,
};

struct get_message {
    struct digest key;
    uint32_t mode;      /* enum get_mode */
    const char *target; /* or a blob's driver; for the statistics */
    int32_t priority;
    uint32_t lease_ms;
};

struct answer_message {
    bool hit;
    uint64_t compile_us;
    struct file_list files;
    struct span record;
    /* If this is set there is no record, because a compile of these files has just failed. */
    struct error_message failure;
};

struct verdict_message {
    bool holds;
    struct file_list renewed; /* the offer's list with newer stamps, or empty */
};

/* A large batch first takes what it can straight from the store, through a window: shared memory
 * that the daemon writes and the client reads. Each pane of the window serves one GET_MANY at a
 * time, until the client has said which of its OFFERS it has TAKEN. The rest need a GET each. */
#define WINDOW_PANES 4
#define PANE_BYTES (2 * MIB)
#define PANE_KEYS 64
#define WINDOW_BYTES (WINDOW_PANES * PANE_BYTES)

struct get_many_message {
    uint32_t pane;
    const struct digest *keys; /* of compiles; at most PANE_KEYS */
    size_t count;
};

struct pane_offer {
    uint32_t offset; /* of its record, in the pane */
    uint32_t size;   /* 0 if nothing is offered */
    uint64_t compile_us;
    struct file_list files;
};

struct offers_message {
    struct pane_offer *offers; /* for the first keys; the pane had no room for any others */
    size_t count;
};

struct taken_message {
    uint32_t pane;
    uint64_t offers; /* a bit for each */
};

/* Takes back a hit whose result the client did not use. */
struct unused_message {
    struct digest key;
    const char *target; /* under which the hit was counted */
    const char *reason; /* empty if the client only wanted the result's size */
    uint64_t saved_us;
    bool was_mapped; /* the client took it from the hot index by itself */
    bool asks_again; /* another GET follows, which counts as the build's hit or miss */
};

struct lookup_message {
    const char *const *paths;
    size_t count;
};

struct list_message {
    struct entry_filter filter;
    uint32_t detail; /* enum entry_detail */
};

struct purge_message {
    struct entry_filter filter;
    bool dry_run;
};

/* Says which program a connection belongs to, so that the daemon can read ahead for it. */
struct program_message {
    struct digest name; /* zero to ask about the remote, and no more */
};

/* `jitcctl run` passes that name on in this variable, if the daemon has a remote. */
#define PROGRAM_VARIABLE "JITC_PROGRAM"

struct remote_description {
    const char *url;   /* empty if there is none */
    const char *space; /* the setting remote-namespace */
    bool takes_uploads;
    uint32_t pid; /* the daemon's */
};

/* Waits for the uploads of all that the user has stored so far. */
struct await_message {
    uint32_t timeout_ms;
    bool has_ended; /* the sender's program has; the reply tells of earlier failures too */
};

/* How long the daemon waits for the uploads of one PUSH. A client waits longer for any reply. */
#define PUSHED_PAGE_US (600 * US_PER_S)

struct uploads_message {
    uint64_t uploaded;
    uint64_t present;  /* the remote had them */
    uint64_t imported; /* and so left out of a push */
    uint64_t failed;
    const char *problem; /* why the last of those did */
    uint64_t pending;    /* when the wait ended */
    const char *outage;  /* why the remote was not taking those, or empty if time ran out */
    uint64_t next;       /* as in struct entry_list */
};

struct running_job {
    uint32_t uid;
    struct digest key;
    const char *name;
    const char *target;
    const char *state; /* "queued", "compiling", "reading" (a client's file) or "leased" */
    uint64_t elapsed_us;
    uint32_t waiters;
};

/* Something about the service that `jitcctl doctor` shows. */
struct finding {
    const char *subject;
    const char *text;
    bool is_problem;
};

/* The subject of the finding that says that the installation has no worker, and needs none. */
#define FINDING_NO_COMPILER "no compiler"

struct status_message {
    const char *version;
    uint32_t pid;
    uint64_t uptime_us;
    const char *cache_directory;
    uint64_t max_bytes;
    uint64_t disk_bytes; /* the store's files, all users together */
    uint32_t workers;
    uint32_t slots;
    uint32_t connections;
    struct counter_list counters; /* "entries" and "bytes" among them */
    struct running_job *jobs;
    size_t job_count;
    struct finding *findings;
    size_t finding_count;
};

/* A family of targets with one identity, so that, say, installing CUDA keeps AMD's entries. */
struct backend_info {
    const char *name;
    struct digest identity;  /* covers all that can change its results, the front ends too */
    const char *description; /* versions, for people */
    const char *missing;     /* what to install for it to work in full, or empty */
};

struct target_info {
    const char *name;
    const char *backend;
    const char *builtins; /* where they come from */
    uint32_t wave_size;
};

struct toolchain {
    struct backend_info *backends;
    size_t backend_count;
    struct target_info *targets;
    size_t target_count;
    /* All that the identities were made from, and the paths that were tried in vain. The daemon
     * watches their stamps, which are taken before the files are read; digests are not needed. */
    struct file_list files;
    const char *sandbox; /* what confines the worker, for people */
    bool confined;       /* whether it is fit to serve a user other than the daemon's own */
    /* Those of @files that the worker has mapped, so that a write to one changes it as it runs. */
    struct file_list mapped;
};

struct work_message {
    jitc_request request;
    uint32_t threads; /* how many cores are idle for this compile; at least 1 */
};

struct part {
    struct digest key; /* covers the back end's identity */
    struct span data;
};

struct part_list {
    struct part *parts;
    size_t count;
};

struct get_parts_message {
    struct part_list list; /* the keys alone */
    bool are_kernels;      /* those that are found count as reused */
};

struct done_message {
    struct error_message failure; /* code 0 if there is a record, even of a rejected source */
    struct span record;
    struct digest identity; /* of the back end that did the work */
    bool uncacheable;       /* it depends on something untracked, such as __TIME__ */
    const char *shortcuts;  /* the names of those that the worker took, for the log */
    bool last; /* the worker takes no more work; an exit between jobs would look like a crash */
};

/* The schema of a message's body, or NULL if that is empty. */
const struct schema *message_schema(enum message_type type);

extern const struct schema toolchain_schema;

/* The back end of @target, which may have features after a colon, or NULL. */
const struct backend_info *toolchain_backend_of(const struct toolchain *toolchain,
                                                const char *target);

/* Room for the body of any message. */
union message {
    struct error_message error;
    struct get_message get;
    struct answer_message answer;
    struct verdict_message verdict;
    struct get_many_message get_many;
    struct offers_message offers;
    struct taken_message taken;
    jitc_request input;
    struct lookup_message lookup;
    struct file_list files;
    struct entry put;
    struct counter count;
    struct unused_message unused;
    struct entry_filter filter;
    struct status_message status;
    struct toolchain toolchain;
    struct list_message list;
    struct entry_list entries;
    struct purge_message purge;
    struct tally tally;
    struct work_message work;
    struct get_parts_message get_parts;
    struct part_list parts;
    struct done_message done;
    struct program_message program;
    struct remote_description remote;
    struct await_message await;
    struct uploads_message uploads;
};

/*
 * How the daemon starts a worker: with its end of the socket at WORKER_FD, standard error going to
 * a pipe that the daemon reads, an empty environment, and these arguments:
 *
 *     jitc-worker --memory BYTES [--device-libs DIR] [--rocm-path DIR] [--cuda-dir DIR]
 *
 * A worker exits when the socket closes, and with WORKER_EXIT_MEMORY when it reaches its cap.
 */
#define WORKER_FD 3
#define WORKER_EXIT_MEMORY 71
