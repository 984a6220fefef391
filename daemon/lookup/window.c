#include "daemon/lookup/window.h"

#include "daemon/config.h"
#include "daemon/disk.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/lookup/hot_index.h"
#include "daemon/lookup/key_state.h"
#include "daemon/lookup/programs.h"
#include "daemon/lookup/shared_memory.h"
#include "daemon/stats.h"

#include <sys/mman.h>

struct pane {
    struct window *window;
    enum { PANE_FREE, PANE_WAITING, PANE_LOADING, PANE_OFFERED } state;
    uint32_t id;
    uint64_t started_us;
    uint64_t latency_us;
    uint64_t forgettings; /* key_state_forgettings() when it began to load */

    struct waiter waiter; /* for the toolchain */
    struct disk_task task;
    struct store_load load;
    struct arena arena;
    struct digest keys[PANE_KEYS];
    struct entry entries[PANE_KEYS];
};

struct window {
    struct client *client;
    char *memory;
    size_t held_bytes;
    unsigned references; /* its session's, and one for each pane that is loading */
    struct pane panes[WINDOW_PANES];
};

static void window_unref(struct window *window)
{
    if (--window->references > 0)
        return;
    for (size_t i = 0; i < WINDOW_PANES; i++)
        arena_free(&window->panes[i].arena);
    if (window->memory)
        munmap(window->memory, WINDOW_BYTES);
    user_hold(window->client->user, &window->held_bytes, 0);
    client_unref(window->client);
    free(window);
}

void window_close(struct window *window)
{
    if (!window)
        return;
    for (size_t i = 0; i < WINDOW_PANES; i++)
        waiter_move(&window->panes[i].waiter, NULL);
    window_unref(window);
}

/* A batch can do without a window, so windows leave half of the user's memory to what cannot. */
static bool has_room_for_window(const struct user *user)
{
    return config.shared_memory_bytes >= WINDOW_BYTES &&
           user->held_bytes + WINDOW_BYTES <= config.user_memory_bytes / 2;
}

struct window *window_open(struct client *client, uint32_t id)
{
    struct window *window = NEW(struct window);
    window->client = client_ref(client);
    window->references = 1;

    CLEANUP(closep) int fd = -1;
    if (has_room_for_window(client->user) && !disk_is_stuck())
        window->memory = shared_memory_new("jitc-window", NULL, WINDOW_BYTES, &fd);
    if (!window->memory || shared_memory_protect(&fd) < 0) {
        client_fail(client, id, JITC_ERROR_LIMIT, "there is no memory for a window");
        window_unref(window);
        return NULL;
    }
    user_hold(client->user, &window->held_bytes, WINDOW_BYTES);
    client_send(client, MESSAGE_OK, id, NULL);
    channel_flush_with_fds(&client->peer.channel, (int[]){ fd, -1 });
    return window;
}

static bool is_current(const struct pane *pane)
{
    return pane->forgettings == key_state_forgettings();
}

static void send_offers(struct pane *pane)
{
    struct pane_offer offers[PANE_KEYS] = { 0 };
    for (size_t i = 0; i < pane->load.reached; i++) {
        struct entry *entry = &pane->entries[i];
        if (!is_current(pane))
            entry->record.size = 0;
        if (entry->record.size > 0)
            offers[i] = (struct pane_offer){
                .offset = (uint32_t)((const char *)entry->record.data - pane->load.room),
                .size = (uint32_t)entry->record.size,
                .compile_us = entry->compile_us,
                .files = entry->files,
            };
    }
    client_send(pane->window->client, MESSAGE_OFFERS, pane->id,
                &(struct offers_message){ offers, pane->load.reached });
}

static void load(struct disk_task *task)
{
    store_load(the_store, &CONTAINER_OF(task, struct pane, task)->load);
}

static void on_loaded(struct disk_task *task)
{
    struct pane *pane = CONTAINER_OF(task, struct pane, task);
    pane->state = PANE_OFFERED;
    pane->latency_us = now_us() - pane->started_us;
    send_offers(pane);
    window_unref(pane->window);
}

static void start_loading(struct waiter *waiter)
{
    struct pane *pane = CONTAINER_OF(waiter, struct pane, waiter);
    if (toolchain_await(waiter))
        return;
    pane->state = PANE_LOADING;
    pane->window->references++;
    pane->forgettings = key_state_forgettings();
    pane->load.toolchains = toolchain_identities();
    pane->task = (struct disk_task){ .work = load, .done = on_loaded, .uid = pane->load.uid };
    disk_load(&pane->task);
}

static struct pane *find_pane(struct window *window, uint32_t number)
{
    return window && number < WINDOW_PANES ? &window->panes[number] : NULL;
}

bool window_get_many(struct window *window, uint32_t id, const struct get_many_message *get)
{
    struct pane *pane = find_pane(window, get->pane);
    if (!pane || pane->state != PANE_FREE || get->count == 0 || get->count > PANE_KEYS)
        return false;

    pane->window = window;
    pane->state = PANE_WAITING;
    pane->id = id;
    pane->started_us = now_us();
    pane->load = (struct store_load){
        .uid = window->client->user->uid,
        .keys = memcpy(pane->keys, get->keys, get->count * sizeof(*get->keys)),
        .count = get->count,
        .arena = &pane->arena,
        .room = window->memory + get->pane * PANE_BYTES,
        .room_bytes = PANE_BYTES,
        .entries = pane->entries,
    };
    pane->waiter.resume = start_loading;
    start_loading(&pane->waiter);
    return true;
}

void window_count_taken(struct window *window, const struct taken_message *taken)
{
    struct pane *pane = find_pane(window, taken->pane);
    if (!pane || pane->state != PANE_OFFERED)
        return;

    struct user *user = window->client->user;
    for (size_t i = 0; i < pane->load.reached; i++) {
        const struct entry *entry = &pane->entries[i];
        if (!(taken->offers >> i & 1) || entry->record.size == 0)
            continue;
        programs_note_request(window->client, &entry->key, entry->kind == ENTRY_BLOB);
        bool was_ahead =
            programs_note_result(window->client, &entry->key, entry->target, entry->record.size);
        stats_hit(user, entry->target, &entry->key, was_ahead ? HIT_REMOTE : HIT_DISK,
                  entry->compile_us, pane->latency_us);
        if (is_current(pane) && hot_index_admits_from_bulk(&entry->key))
            hot_index_add(user, entry);
    }
    arena_free(&pane->arena);
    pane->state = PANE_FREE;
}
