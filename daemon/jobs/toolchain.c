#include "daemon/jobs/toolchain.h"

#include "daemon/config.h"
#include "daemon/disk.h"
#include "daemon/loop.h"
#include "proto/base/log.h"

#include <fcntl.h>
#include <stdio.h>

#define CHECK_EVERY_US (300 * US_PER_MS)
#define MAX_FAILED_STARTS 5

/* While there is no compiler, or its files are too young for their stamps to show a change, the
 * only way to learn of one is to start another worker. */
#define ASK_AGAIN_US (700 * US_PER_MS)

#define LEFT_OUT                                                                                   \
    "this jitcd caches what other compilers make, and has none of its own; for that, install the " \
    "Debian package jitc-compiler, or stop this jitcd and use the one in jitc's tarball"

enum toolchain_state {
    TOOLCHAIN_UNKNOWN, /* a worker is starting, to say */
    TOOLCHAIN_KNOWN,
    TOOLCHAIN_ABSENT, /* no worker can start */
    TOOLCHAIN_CLOSED, /* the daemon is stopping */
};

static struct {
    enum toolchain_state state;
    unsigned generation;
    struct arena arena;
    struct toolchain description;
    struct identities identities;
    uint64_t checked_us;
    uint64_t asked_us;
    uint64_t stamped_us; /* when a worker first reported the present stamps */
    bool stamps_settled;
    unsigned failed_starts;
    char complaint[900];
    bool is_left_out;
    struct deferred settled;
    struct waiter *waiters;
    const struct toolchain_handlers *handlers;
} current;

struct note_write {
    struct disk_task task;
    struct buffer value;
};

/* The identities also depend on the settings, and on the CPU, which stays the same for a boot. */
static bool describe_circumstances(struct digest *ret_digest)
{
    CLEANUP(buffer_free) struct buffer text = { 0 };
    int r = buffer_read_file(&text, "/proc/sys/kernel/random/boot_id", KIB);
    buffer_printf(&text, "%s\n%d\n%s\n%s\n%s\n%s", JITC_VERSION, PROTOCOL_VERSION, config.worker,
                  config.device_libs ?: "", config.rocm_path ?: "", config.cuda_dir ?: "");
    *ret_digest = digest_of(text.data, text.size);
    return r == 0 && !text.failed;
}

static void write_note(struct disk_task *task)
{
    store_set_note(the_store, "toolchain",
                   buffer_span(&CONTAINER_OF(task, struct note_write, task)->value));
}

static void note_written(struct disk_task *task)
{
    struct note_write *note = CONTAINER_OF(task, struct note_write, task);
    buffer_free(&note->value);
    free(note);
}

static void save_note(void)
{
    struct digest circumstances;
    if (!describe_circumstances(&circumstances))
        return;
    struct note_write *note = NEW(struct note_write);
    note->task = (struct disk_task){ .work = write_note, .done = note_written };
    buffer_add(&note->value, &circumstances, sizeof(circumstances));
    schema_encode(&toolchain_schema, &current.description, &note->value);
    disk_write(&note->task);
}

/* These stamps are believed for one boot only. So, unlike a header's, they will do even on a
 * read-only image, whose times are fixed when it is built. */
static bool stamps_were_old(const struct file_list *list, uint64_t since_us)
{
    uint64_t then = clock_us(CLOCK_REALTIME) - (now_us() - since_us);
    for (size_t i = 0; i < list->count; i++)
        if (!file_stamp_is_old(&list->files[i].stamp, then))
            return false;
    return true;
}

static struct identities identities_of(const struct toolchain *toolchain)
{
    struct identities identities = { 0 };
    while (identities.count < toolchain->backend_count &&
           identities.count < TOOLCHAIN_MAX_BACKENDS) {
        identities.digests[identities.count] = toolchain->backends[identities.count].identity;
        identities.count++;
    }
    return identities;
}

/* Returns whether the identities are new. */
static bool settle(enum toolchain_state state, const struct identities *identities)
{
    bool changed =
        identities->any != current.identities.any ||
        memcmp(identities->digests, current.identities.digests, sizeof(identities->digests)) != 0;
    if (changed) {
        current.generation++;
        current.identities = *identities;
        current.handlers->on_changed();
    }
    if (changed || current.state != state)
        loop_defer(&current.settled);
    current.state = state;
    current.checked_us = current.asked_us = now_us();
    current.handlers->on_checked(true);
    return changed;
}

static bool adopt(const struct toolchain *toolchain)
{
    struct arena arena = { 0 };
    struct toolchain copy;
    if (schema_copy(&toolchain_schema, toolchain, &arena, &copy) < 0) {
        arena_free(&arena);
        return false;
    }
    arena_free(&current.arena);
    current.arena = arena;
    current.description = copy;

    struct identities identities = identities_of(&copy);
    bool had_one = current.identities.count > 0 || current.identities.any;
    if (settle(TOOLCHAIN_KNOWN, &identities) && had_one)
        log_info("the toolchain has changed");
    return true;
}

static void ask_a_worker(void)
{
    current.asked_us = now_us();
    current.handlers->start_worker();
}

static void become_unknown(void)
{
    current.state = TOOLCHAIN_UNKNOWN;
    current.generation++;
    current.stamps_settled = false;
    current.stamped_us = 0;
    current.handlers->on_checked(false);
    ask_a_worker();
}

bool toolchain_announce(const struct toolchain *toolchain, uint64_t worker_started_us)
{
    /* This worker may have seen a change that the daemon has not noticed yet. */
    toolchain_check();
    if (!file_list_stamps_match(AT_FDCWD, &toolchain->files) || !adopt(toolchain)) {
        toolchain_start_failed("the toolchain's files keep changing", START_UNLUCKY);
        return false;
    }
    current.failed_starts = 0;

    /* Stamps from a clock that is ahead of ours never look old, so they also settle by staying the
     * same for long enough. */
    if (!current.stamped_us)
        current.stamped_us = now_us();
    bool is_trusted = stamps_were_old(&toolchain->files, worker_started_us);
    if (is_trusted && !current.stamps_settled)
        save_note();
    current.stamps_settled |=
        is_trusted || worker_started_us >= current.stamped_us + FILE_SETTLE_US;
    return true;
}

void toolchain_start_failed(const char *text, enum start_failure cause)
{
    /* A failed start says nothing against the identity while the files are unchanged. */
    toolchain_check();
    if (current.state != TOOLCHAIN_UNKNOWN) {
        log_debug("a worker did not start: %s", text);
        return;
    }
    if (cause == START_UNLUCKY && ++current.failed_starts < MAX_FAILED_STARTS) {
        loop_defer(&current.settled);
        return;
    }

    char complaint[sizeof(current.complaint)];
    current.is_left_out = cause == START_LEFT_OUT;
    if (current.is_left_out)
        snprintf(complaint, sizeof(complaint), LEFT_OUT);
    else
        snprintf(complaint, sizeof(complaint), "no compiler can be started: %s", text);
    if (!current.is_left_out && !string_equal(complaint, current.complaint))
        log_warning("%s", complaint);
    memcpy(current.complaint, complaint, sizeof(complaint));
    current.failed_starts = 0;
    current.description = (struct toolchain){ 0 };

    /* A compiler that is there but broken has an identity, which no entry is known to match. */
    settle(TOOLCHAIN_ABSENT,
           &(struct identities){ .any = cause == START_NOT_INSTALLED || current.is_left_out });
}

void toolchain_check(void)
{
    if (current.state == TOOLCHAIN_UNKNOWN || current.state == TOOLCHAIN_CLOSED)
        return;

    current.checked_us = now_us();
    bool may_ask = current.checked_us - current.asked_us > ASK_AGAIN_US;
    if (current.state == TOOLCHAIN_ABSENT
            ? may_ask
            : !file_list_stamps_match(AT_FDCWD, &current.description.files)) {
        become_unknown();
    } else {
        current.handlers->on_checked(true);
        if (!current.stamps_settled && may_ask)
            ask_a_worker();
    }
}

void toolchain_check_mapped(void)
{
    if (current.state == TOOLCHAIN_KNOWN &&
        !file_list_stamps_match(AT_FDCWD, &current.description.mapped))
        become_unknown();
}

bool toolchain_await(struct waiter *waiter)
{
    if (now_us() - current.checked_us > CHECK_EVERY_US)
        toolchain_check();
    bool must_wait = current.state == TOOLCHAIN_UNKNOWN || current.state == TOOLCHAIN_CLOSED;
    if (must_wait)
        waiter_move(waiter, &current.waiters);
    return must_wait;
}

bool toolchain_is_known(void)
{
    return current.state == TOOLCHAIN_KNOWN;
}

static void report_settled(UNUSED struct deferred *deferred)
{
    if (current.state == TOOLCHAIN_UNKNOWN) {
        ask_a_worker();
        return;
    }
    waiters_resume(&current.waiters);
    current.handlers->on_settled();
}

void toolchain_open(const struct toolchain_handlers *handlers)
{
    current.handlers = handlers;
    current.settled.run = report_settled;

    CLEANUP(arena_free) struct arena arena = { 0 };
    struct digest circumstances;
    struct toolchain toolchain;
    struct span note;
    size_t head = sizeof(circumstances);
    current.stamps_settled =
        describe_circumstances(&circumstances) &&
        store_get_note(the_store, "toolchain", &arena, &note) == 0 && note.size > head &&
        memcmp(note.data, &circumstances, head) == 0 &&
        schema_decode(&toolchain_schema, span_of((const char *)note.data + head, note.size - head),
                      &arena, &toolchain) == 0 &&
        file_list_stamps_match(AT_FDCWD, &toolchain.files) && adopt(&toolchain);
    if (!current.stamps_settled)
        become_unknown();
}

void toolchain_close(void)
{
    current.state = TOOLCHAIN_CLOSED;
    loop_cancel(&current.settled);
}

unsigned toolchain_generation(void)
{
    return current.generation;
}

struct identities toolchain_identities(void)
{
    return current.identities;
}

bool toolchain_accepts(const struct digest *identity)
{
    return identities_accept(&current.identities, identity);
}

const struct toolchain *toolchain_description(void)
{
    return &current.description;
}

const char *toolchain_complaint(void)
{
    return current.state == TOOLCHAIN_ABSENT ? current.complaint : NULL;
}

bool toolchain_is_left_out(void)
{
    return current.state == TOOLCHAIN_ABSENT && current.is_left_out;
}
