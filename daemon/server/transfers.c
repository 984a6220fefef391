#include "daemon/server/transfers.h"

#include "daemon/config.h"
#include "daemon/lookup/programs.h"
#include "daemon/lookup/uploads.h"

struct transfer {
    struct question *question;
    struct disk_task task;
    struct waiter waiter;
    struct upload_watch watch;
    struct entry_list page; /* of a push */
};

void transfers_take_program(struct client *client, uint32_t id, union message *message)
{
    const struct remote_settings *settings = &config.remote.settings;
    programs_join(client, &message->program.name);
    if (id)
        client_send(client, MESSAGE_REMOTE, id,
                    &(struct remote_description){ settings->url, settings->space,
                                                  remote_takes_uploads(), (uint32_t)getpid() });
}

static void on_watched(struct upload_watch *watch)
{
    CLEANUP(freep) struct transfer *transfer = CONTAINER_OF(watch, struct transfer, watch);
    question_reply(transfer->question, &watch->tally);
}

static struct transfer *transfer_new(struct question *question, uint32_t uid, uint64_t patience_us)
{
    struct transfer *transfer = NEW(struct transfer);
    transfer->question = question;
    transfer->task.uid = question->client->user->uid;
    transfer->watch = (struct upload_watch){ .uid = uid,
                                             .deadline = now_us() + patience_us,
                                             .on_done = on_watched };
    return transfer;
}

static void watch_uploads(struct waiter *waiter)
{
    struct transfer *transfer = CONTAINER_OF(waiter, struct transfer, waiter);
    const struct question *question = transfer->question;
    if (!question->asked.await.has_ended || !programs_publish(question->client, waiter))
        uploads_watch(&transfer->watch);
}

static void on_written(struct disk_task *task)
{
    watch_uploads(&CONTAINER_OF(task, struct transfer, task)->waiter);
}

/* A process may have sent its last blob and ended, and the daemon not have read that yet. An entry
 * then joins the uploads once it has been written. */
static void take_last_words(struct disk_task *task)
{
    client_close_departed(CONTAINER_OF(task, struct transfer, task)->question->client->user);
    task->done = on_written;
    disk_write(task);
}

/* Going through the disk's lane takes the next step out of this client's turn. */
static void begin_await(struct question *question)
{
    struct transfer *transfer = transfer_new(question, question->client->user->uid,
                                             question->asked.await.timeout_ms * US_PER_MS);
    transfer->watch.takes_untold = question->asked.await.has_ended;
    transfer->waiter.resume = watch_uploads;
    transfer->task.done = take_last_words;
    disk_write(&transfer->task);
}

static void read_page(struct disk_task *task)
{
    struct transfer *transfer = CONTAINER_OF(task, struct transfer, task);
    struct question *question = transfer->question;
    question->result = store_list(the_store, &question->asked.filter, DETAIL_RESULT,
                                  &question->arena, &transfer->page);
}

/* The secret must not vouch for an import. A client can supply compiled entries in no other way. */
static bool is_imported(const struct entry *entry)
{
    return entry->origin == ORIGIN_IMPORT ||
           (entry->origin == ORIGIN_CLIENT && entry->kind != ENTRY_BLOB);
}

static void push_page(struct disk_task *task)
{
    struct transfer *transfer = CONTAINER_OF(task, struct transfer, task);
    struct upload_watch *watch = &transfer->watch;
    int r = transfer->question->result;
    if (r < 0) {
        question_refuse(transfer->question, r, "the store failed; `jitcctl doctor` says more");
        free(transfer);
        return;
    }

    watch->since = uploads_mark();
    watch->tally.next = transfer->page.next;
    for (size_t i = 0; i < transfer->page.count; i++) {
        const struct entry *entry = &transfer->page.entries[i];
        if (is_imported(entry))
            watch->tally.imported++;
        else
            uploads_add(&(struct remote_upload){ .entry = entry, .if_missing = true },
                        UPLOAD_STORED);
    }
    uploads_watch(watch);
}

static void begin_push(struct question *question)
{
    struct entry_filter *filter = &question->asked.filter;
    if (!question_permits(question, filter->uid))
        return;
    if (!remote_takes_uploads()) {
        question_refuse(question, -ENOTSUP,
                        remote_is_open() ? "the daemon's remote is read-only"
                                         : "the daemon has no remote");
        return;
    }
    filter->kinds = 0; /* parts are for this machine's workers alone */
    struct transfer *transfer = transfer_new(question, filter->uid, PUSHED_PAGE_US);
    transfer->task.work = read_page;
    transfer->task.done = push_page;
    disk_administer(&transfer->task);
}

const struct question_kind transfers_await = { MESSAGE_UPLOADS, begin_await, NULL, NULL };
const struct question_kind transfers_push = { MESSAGE_UPLOADS, begin_push, NULL, NULL };
