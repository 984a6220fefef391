#include "daemon/lookup/uploads.h"

#include "daemon/disk.h"
#include "daemon/loop.h"
#include "proto/base/log.h"

#include <stdio.h>
#include <utlist.h>

#define MAX_PENDING (1 << 20)
/* An entry that is itself what breaks the connection must not be sent for ever. */
#define MAX_ATTEMPTS 3
/* This is time for the first two probes. */
#define AWAITED_OUTAGE_US (5 * US_PER_S)
#define WATCH_INTERVAL_US (50 * US_PER_MS)

struct upload {
    struct remote_errand errand;
    uint64_t number;
    enum upload_kind kind;
    struct user_key id;
    struct digest toolchain;
    struct digest variant;
    bool displaces;
    bool if_missing;
    unsigned attempts;
    struct upload *prev, *next;
    struct upload *prev_deferred, *next_deferred;
};

struct losses {
    uint64_t untold;
    char reason[320];
};
DEFINE_PER_USER(struct losses, losses_of)

static struct upload *pending;
static struct upload *deferred; /* those of them that the remote's queue does not have */
static size_t pending_count;
static uint64_t next_number = 1;
static uint64_t lost;

static struct upload_watch *watches;
static uv_timer_t watch_timer;

static struct reading {
    struct upload *upload; /* NULL while there is none */
    struct disk_task task;
    struct store_query query;
    struct arena arena;
} reading;

static void take_turns(struct deferred *unused);
static struct deferred turn = { .run = take_turns };

static bool covers(const struct upload_watch *watch, const struct upload *upload)
{
    return (watch->uid == UID_ALL || watch->uid == upload->id.uid) &&
           upload->number >= watch->since && upload->number < watch->until;
}

static void note_loss(const struct upload *upload, const char *reason)
{
    struct losses *losses = losses_of(user_get(upload->id.uid));
    log_debug("%s is not uploaded: %s", digest_format(&upload->id.key).text, reason);
    lost++;
    losses->untold += !upload->if_missing; /* a push has its own watch */
    snprintf(losses->reason, sizeof(losses->reason), "%s", reason);
}

/* @failure is NULL if the remote has the entry, or needs it no longer. */
static void finish(struct upload *upload, bool is_sent, const char *failure)
{
    bool is_lost = failure && upload->kind != UPLOAD_HINT;
    if (is_lost)
        note_loss(upload, failure);
    for (struct upload_watch *watch = watches; watch; watch = watch->next) {
        if (!covers(watch, upload))
            continue;
        watch->tally.pending--;
        watch->tally.uploaded += is_sent;
        watch->tally.present += !is_sent && !failure;
        watch->tally.failed += is_lost;
        if (is_lost)
            watch->tally.problem = losses_of(user_get(upload->id.uid))->reason;
    }
    DL_DELETE(pending, upload);
    pending_count--;
    free(upload);
    loop_defer(&turn);
}

static void defer(struct upload *upload, const char *reason)
{
    if (upload->kind != UPLOAD_STORED || upload->attempts == MAX_ATTEMPTS ||
        pending_count > MAX_PENDING) {
        finish(upload, false, reason);
        return;
    }
    DL_APPEND2(deferred, upload, prev_deferred, next_deferred);
    loop_defer(&turn);
}

static void on_published(struct remote_errand *errand, const struct remote_reply *reply)
{
    struct upload *upload = CONTAINER_OF(errand, struct upload, errand);
    upload->attempts++;
    if (!reply)
        defer(upload, remote_failure() ?: "the daemon is stopping");
    else if (reply->is_published)
        finish(upload, !reply->was_there, NULL);
    else if (reply->may_pass)
        defer(upload, reply->warning);
    else
        finish(upload, false,
               string_is_empty(reply->warning) ? "it is over the limit of 64 MiB for an object"
                                               : reply->warning);
}

static void send_or_defer(struct upload *upload, const struct remote_upload *what)
{
    if (!remote_publish(what, &upload->errand))
        defer(upload, "too much was waiting to be uploaded");
}

void uploads_add(const struct remote_upload *what, enum upload_kind kind)
{
    if (!remote_takes_uploads())
        return;
    struct upload *upload = NEW(struct upload);
    *upload = (struct upload){
        .errand.on_done = on_published,
        .number = next_number++,
        .kind = kind,
        .id = { what->entry->uid, what->entry->key },
        .toolchain = what->entry->toolchain,
        .variant = file_list_digest(&what->entry->files),
        .displaces = what->displaces,
        .if_missing = what->if_missing,
    };
    DL_APPEND(pending, upload);
    pending_count++;

    /* Later entries must not keep the deferred ones out for ever, but a lease cannot wait. */
    if (deferred && kind == UPLOAD_STORED && !what->ticket && pending_count <= MAX_PENDING)
        defer(upload, NULL);
    else
        send_or_defer(upload, what);
}

static void read_entry(UNUSED struct disk_task *task)
{
    store_find(the_store, &(struct store_query *){ &reading.query }, 1);
}

/* What has been imported over the entry since is not ours to vouch for. */
static const struct entry *find_variant(const struct upload *upload, const struct entry_list *found)
{
    for (size_t i = 0; i < found->count; i++) {
        struct entry *entry = &found->entries[i];
        struct digest variant = file_list_digest(&entry->files);
        entry->uid = upload->id.uid;
        entry->key = upload->id.key;
        if (digest_equal(&variant, &upload->variant) &&
            digest_equal(&entry->toolchain, &upload->toolchain) && entry->origin != ORIGIN_IMPORT)
            return entry;
    }
    return NULL;
}

static void on_read(UNUSED struct disk_task *task)
{
    struct upload *upload = MOVE(reading.upload);
    const struct entry *entry = find_variant(upload, &reading.query.found);
    if (entry)
        send_or_defer(upload, &(struct remote_upload){ .entry = entry,
                                                       .displaces = upload->displaces,
                                                       .if_missing = upload->if_missing });
    else
        finish(upload, false, reading.query.removed ? NULL : "it left the store before its turn");
    arena_free(&reading.arena);
    loop_defer(&turn);
}

/* The read is in the lane of writes, so that an older blob never follows a newer one. */
static void read_next(void)
{
    struct upload *upload = deferred;
    DL_DELETE2(deferred, upload, prev_deferred, next_deferred);
    reading = (struct reading){
        .upload = upload,
        .task = { .work = read_entry, .done = on_read },
        .query = { .uid = upload->id.uid,
                   .key = upload->id.key,
                   .toolchains = { .digests = { upload->toolchain }, .count = 1 },
                   .arena = &reading.arena },
    };
    disk_write(&reading.task);
}

static void end_watch(struct upload_watch *watch)
{
    DL_DELETE(watches, watch);
    if (watch->takes_untold) {
        struct losses *losses = losses_of(user_get(watch->uid));
        watch->tally.failed = losses->untold;
        watch->tally.problem = losses->untold > 0 ? losses->reason : NULL;
        losses->untold = 0;
    }
    if (watch->tally.pending > 0)
        watch->tally.outage = remote_failure();
    watch->on_done(watch);
}

static void on_watch_timer(UNUSED uv_timer_t *timer)
{
    loop_defer(&turn);
}

static void take_turns(UNUSED struct deferred *unused)
{
    if (deferred && !reading.upload && remote_wants_uploads())
        read_next();

    struct upload_watch *watch, *next;
    DL_FOREACH_SAFE (watches, watch, next)
        if (watch->tally.pending == 0 || now_us() >= watch->deadline ||
            remote_outage_us() > AWAITED_OUTAGE_US)
            end_watch(watch);
    if (watches)
        loop_start_timer(&watch_timer, on_watch_timer, WATCH_INTERVAL_US, 0);
}

uint64_t uploads_mark(void)
{
    return next_number;
}

void uploads_watch(struct upload_watch *watch)
{
    watch->until = next_number;
    for (const struct upload *upload = pending; upload; upload = upload->next)
        watch->tally.pending += covers(watch, upload);
    DL_APPEND(watches, watch);
    loop_defer(&turn);
}

bool uploads_are_moving(void)
{
    return pending && !remote_failure();
}

uint64_t uploads_lost(void)
{
    return lost;
}

void uploads_close(void)
{
    if (pending)
        log_warning("entries not uploaded: %zu; `jitcctl push` sends them later", pending_count);
    deferred = NULL;
    while (pending)
        finish(pending, false, "the daemon has stopped");
}
