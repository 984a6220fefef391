/* A program has two lists in the remote: one under its name, and one under the first key that it
 * asks for. The second serves a program that has no name, or whose command line is new. Each is a
 * blob of the user's that never enters the store. */
#include "daemon/lookup/programs.h"

#include "daemon/config.h"
#include "daemon/lookup/hot_index.h"
#include "daemon/lookup/read_ahead.h"
#include "daemon/lookup/uploads.h"
#include "daemon/stats.h"
#include "proto/format/record.h"
#include "proto/wire/socket.h"

#include <sys/param.h>
#include <utlist.h>

#define LIST_FORMAT "jitc read-ahead 1"
#define LIST_DRIVER "read-ahead"

/* A job's next process may not have connected when its last one ends. */
#define LINGER_US (30 * US_PER_S)
#define MAX_LINGERING 64

/* A program that goes on, as a server does, has its lists written at doubling intervals. */
#define FIRST_WRITE_US (5 * US_PER_S)
#define LAST_WRITE_US (600 * US_PER_S)

/* The list of the first key is fetched at the second, so that a process with one request, such as
 * a compiler, costs the remote nothing more. It saves only the round trips after those. */
#define KEYS_BEFORE_LIST 2

enum list_kind { BY_NAME, BY_FIRST_KEY, LIST_KINDS };

struct list {
    struct remote_errand errand;
    struct program *program;
    enum { LIST_UNASKED, LIST_LOADING, LIST_LOADED, LIST_UNAVAILABLE } state;
    struct digest key;
    key_list keys;         /* as they were found */
    struct digest written; /* of what was last uploaded */
};

struct program {
    struct user *user;
    struct digest name; /* zero if it has none */
    pid_t process;      /* then; 0 if that cannot be seen */
    size_t clients;
    uint64_t ends_us; /* once it has no client */

    key_list asked;
    struct digest last_miss; /* zero if there was none */
    struct list lists[LIST_KINDS];
    struct read_ahead *ahead; /* NULL until there is a list */
    uint64_t write_us;        /* when its lists are due, or 0 */
    uint64_t write_interval_us;
    size_t held_bytes;
    struct program *prev, *next;
};

static struct program *programs;
static struct waiter *publishers; /* they wait for a list to load */
static uv_timer_t ticker;

static bool is_enabled(void)
{
    return remote_is_open() && config.read_ahead_bytes > 0;
}

/* A listed key is held twice, the second time as a guess. */
static void account(struct program *program)
{
    size_t count = HASH_COUNT(program->asked);
    for (size_t i = 0; i < LIST_KINDS; i++)
        count += 2 * HASH_COUNT(program->lists[i].keys);
    user_hold(program->user, &program->held_bytes, count * sizeof(struct key_list_item));
}

static bool is_loading(const struct program *program)
{
    return program->lists[BY_NAME].state == LIST_LOADING ||
           program->lists[BY_FIRST_KEY].state == LIST_LOADING;
}

/* A client takes what is in the hot index by itself, so the daemon would not have heard of that. */
static bool is_idle(void *user, const struct digest *key)
{
    return !hot_index_find(user, key, &(unsigned){ 0 }, &(struct hot_item){ 0 });
}

static void write_list(struct list *list, size_t least_count, bool has_ended)
{
    struct program *program = list->program;
    CLEANUP(buffer_free) struct buffer keys = { 0 }, record = { 0 };
    if (list->state != LIST_LOADED ||
        key_list_revise(list->keys, program->asked, has_ended ? is_idle : NULL, program->user,
                        &keys) < least_count)
        return;
    record_encode(&(struct record){ .binary = buffer_span(&keys) }, &record);
    struct digest digest = digest_of(record.data, record.size);
    if (keys.failed || record.failed || digest_equal(&digest, &list->written))
        return;

    list->written = digest;
    struct entry entry = { .uid = program->user->uid,
                           .key = list->key,
                           .kind = ENTRY_BLOB,
                           .target = LIST_DRIVER,
                           .record = buffer_span(&record) };
    uploads_add(&(struct remote_upload){ .entry = &entry, .displaces = true }, UPLOAD_HINT);
}

/* A run that has asked for nothing says nothing about the next. */
static void write_lists(struct program *program, bool has_ended)
{
    program->write_us = 0;
    if (!program->asked || !remote_takes_uploads())
        return;
    write_list(&program->lists[BY_NAME], 1, has_ended);
    write_list(&program->lists[BY_FIRST_KEY], KEYS_BEFORE_LIST + 1, has_ended);
}

static void end_if_due(struct program *program)
{
    if (program->clients > 0 || now_us() < program->ends_us || is_loading(program))
        return;
    write_lists(program, true);
    if (program->ahead)
        read_ahead_end(program->ahead);
    key_list_free(&program->asked);
    for (size_t i = 0; i < LIST_KINDS; i++)
        key_list_free(&program->lists[i].keys);
    account(program);
    DL_DELETE(programs, program);
    free(program);
}

static void tick(UNUSED uv_timer_t *timer)
{
    struct program *program, *next;
    DL_FOREACH_SAFE (programs, program, next) {
        if (program->write_us && now_us() >= program->write_us && !is_loading(program)) {
            write_lists(program, false);
            program->write_interval_us = MIN(2 * program->write_interval_us, LAST_WRITE_US);
        }
        end_if_due(program);
    }

    bool has_work = false;
    DL_FOREACH (programs, program)
        has_work |= program->write_us || program->clients == 0;
    if (!has_work)
        loop_stop_timer(&ticker);
}

static void start_ticking(void)
{
    if (!loop_timer_is_running(&ticker))
        loop_start_timer(&ticker, tick, US_PER_S, US_PER_S);
}

static void on_loaded(struct remote_errand *errand, const struct remote_reply *reply);

/* A list that the remote cannot be asked for now is asked for at a later miss. */
static void load(struct program *program, enum list_kind kind, const struct digest *name)
{
    struct list *list = &program->lists[kind];
    if (list->state != LIST_UNASKED)
        return;
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_string(&hasher, LIST_FORMAT);
    hasher_add_u64(&hasher, kind);
    hasher_update(&hasher, name, sizeof(*name));
    *list = (struct list){ .errand.on_done = on_loaded,
                           .program = program,
                           .key = hasher_finish(&hasher) };
    if (remote_fetch_ahead(program->user->uid, &(struct remote_key){ list->key, true }, 1,
                           &(struct identities){ 0 }, &list->errand))
        list->state = LIST_LOADING;
}

/* The second list is for a miss that the first did not foresee. */
static void consider_first_key(struct program *program)
{
    const struct list *by_name = &program->lists[BY_NAME];
    if (!digest_is_zero(&program->last_miss) && HASH_COUNT(program->asked) >= KEYS_BEFORE_LIST &&
        by_name->state != LIST_LOADING && !key_list_find(by_name->keys, &program->last_miss))
        load(program, BY_FIRST_KEY, &program->asked->listed.key);
}

static void on_loaded(struct remote_errand *errand, const struct remote_reply *reply)
{
    struct list *list = CONTAINER_OF(errand, struct list, errand);
    struct program *program = list->program;
    struct record record;
    list->state = reply && !*reply->failure ? LIST_LOADED : LIST_UNAVAILABLE;
    if (reply && reply->found.count > 0 && !user_holds_too_much(program->user) &&
        record_parse(reply->found.entries[0].record, &record) == 0) {
        list->keys = key_list_decode(record.binary);
        account(program);
        if (!program->ahead)
            program->ahead = read_ahead_new(program->user);
        read_ahead_add(program->ahead, list->keys, program->asked);
    }
    consider_first_key(program);
    end_if_due(program);
    waiters_resume(&publishers);
}

static void attach(struct client *client, const struct digest *name, pid_t process)
{
    bool is_known_by = process != 0 || !digest_is_zero(name);
    struct program *program = is_known_by ? programs : NULL;
    while (program && !(program->user == client->user && program->process == process &&
                        digest_equal(&program->name, name)))
        program = program->next;
    if (!program) {
        program = NEW(struct program);
        *program = (struct program){ .user = client->user,
                                     .name = *name,
                                     .process = process,
                                     .write_interval_us = FIRST_WRITE_US };
        DL_APPEND(programs, program);
    }
    program->clients++;
    client->program = program;
}

static size_t count_lingering(const struct user *user)
{
    size_t count = 0;
    for (const struct program *program = programs; program; program = program->next)
        count += program->user == user && program->clients == 0;
    return count;
}

static void detach(struct client *client, bool may_linger)
{
    struct program *program = MOVE(client->program);
    if (!program || --program->clients > 0)
        return;
    bool lingers = may_linger && !digest_is_zero(&program->name) &&
                   count_lingering(program->user) <= MAX_LINGERING;
    program->ends_us = lingers ? now_us() + LINGER_US : 0;
    if (lingers)
        start_ticking();
    end_if_due(program);
}

void programs_leave(struct client *client)
{
    detach(client, true);
}

void programs_join(struct client *client, const struct digest *name)
{
    if (!is_enabled() || digest_is_zero(name))
        return;
    programs_leave(client);
    attach(client, name, 0);
    load(client->program, BY_NAME, name);
}

/* Returns NULL if the key cannot be noted. */
static struct listed_key *note(struct client *client, const struct digest *key, bool is_blob)
{
    if (!is_enabled() || client->peer.closing || user_holds_too_much(client->user))
        return NULL;
    if (!client->program)
        attach(client, &(struct digest){ { 0 } }, socket_peer_pid(client->peer.channel.fd));

    struct program *program = client->program;
    struct listed_key *listed = key_list_add(&program->asked, key, is_blob);
    account(program);
    if (program->ahead)
        read_ahead_claim(program->ahead, key);
    return listed;
}

static void note_size(struct program *program, struct listed_key *listed, uint64_t bytes)
{
    if (!listed)
        return;
    if (listed->bytes == 0 && !program->write_us) {
        program->write_us = now_us() + program->write_interval_us;
        start_ticking();
    }
    listed->bytes = bytes;
}

void programs_note_request(struct client *client, const struct digest *key, bool is_blob)
{
    note(client, key, is_blob);
}

void programs_note_miss(struct client *client, const struct digest *key)
{
    struct program *program = client->program;
    if (!program)
        return;
    if (!digest_is_zero(&program->name))
        load(program, BY_NAME, &program->name);
    program->last_miss = *key;
    consider_first_key(program);
}

bool programs_note_result(struct client *client, const struct digest *key, const char *target,
                          uint64_t bytes)
{
    struct program *program = client->program;
    if (!program)
        return false;
    note_size(program, key_list_find(program->asked, key), bytes);
    bool was_ahead = program->ahead && read_ahead_use(program->ahead, key);
    stats_count(program->user, target, COUNTER_READ_AHEAD_USED, was_ahead);
    return was_ahead;
}

void programs_note_blob(struct client *client, const struct entry *blob)
{
    struct listed_key *listed = note(client, &blob->key, true);
    note_size(client->program, listed, blob->record.size);
}

bool programs_publish(struct client *client, struct waiter *waiter)
{
    detach(client, false);
    bool must_wait = false;
    for (struct program *program = programs; program; program = program->next) {
        if (program->user != client->user || !program->write_us)
            continue;
        if (is_loading(program))
            must_wait = true;
        else
            write_lists(program, false);
    }
    if (must_wait)
        waiter_move(waiter, &publishers);
    return must_wait;
}

void programs_close(void)
{
    struct program *program, *next;
    DL_FOREACH_SAFE (programs, program, next) {
        program->ends_us = 0;
        end_if_due(program);
    }
    loop_stop_timer(&ticker);
}
