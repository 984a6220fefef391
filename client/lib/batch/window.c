#include "client/lib/batch/window.h"

#include "client/lib/mapping.h"
#include "client/lib/result.h"

#include <sys/mman.h>
#include <sys/param.h>

/* An ordinary request knows what to do about a store that hangs, so the window just gives up. */
#define WINDOW_TIMEOUT_MS 3000

struct wish {
    const struct prepared *prepared;
    jitc_result **result;
};

struct pane {
    struct wish wishes[PANE_KEYS];
    size_t count;

    struct conversation *conversation; /* NULL unless the daemon has the pane */
    struct digest keys[PANE_KEYS];
    struct get_many_message get;
    struct arena arena;
    union message reply;
};

struct window {
    jitc_queue *queue;
    enum { WINDOW_UNOPENED, WINDOW_OPEN, WINDOW_FAILED } state;
    bool is_cancelled;
    char *memory;
    size_t size;
    struct slabs slabs;
    struct pane panes[WINDOW_PANES];
    size_t turn; /* the pane that is being filled */
};

struct window *window_new(jitc_queue *queue)
{
    struct window *window = calloc(1, sizeof(*window));
    if (window)
        window->queue = queue;
    return window;
}

static void give_up(struct window *window, int code)
{
    window->state = WINDOW_FAILED;
    window->is_cancelled |= code == -ECANCELED;
}

static uint32_t timeout_of(const struct pane *pane)
{
    uint32_t timeout_ms = WINDOW_TIMEOUT_MS;
    for (size_t i = 0; i < pane->count; i++)
        timeout_ms = MIN(timeout_ms, pane->wishes[i].prepared->request.timeout_ms ?: timeout_ms);
    return timeout_ms;
}

static void open_window(struct window *window, uint32_t timeout_ms)
{
    CLEANUP(conversation_freep)
    struct conversation *conversation = conversation_new(MESSAGE_OPEN_WINDOW, NULL, timeout_ms);
    int r = conversation ? queue_run(window->queue, conversation, NULL) : -ENOMEM;

    int *fd = &window->queue->connection.channel.fds[0];
    if (r == 0)
        window->memory = mapping_of_file(*fd, PROT_READ, &window->size);
    closep(fd);
    if (window->memory && window->size == WINDOW_BYTES)
        window->state = WINDOW_OPEN;
    else
        give_up(window, r);
}

static void send_pane(struct window *window, struct pane *pane)
{
    if (window->state == WINDOW_UNOPENED)
        open_window(window, timeout_of(pane));
    if (window->state != WINDOW_OPEN)
        return;

    for (size_t i = 0; i < pane->count; i++)
        pane->keys[i] = pane->wishes[i].prepared->get.key;
    pane->get =
        (struct get_many_message){ (uint32_t)(pane - window->panes), pane->keys, pane->count };
    pane->conversation = conversation_new(MESSAGE_GET_MANY, &pane->get, timeout_of(pane));
    if (!pane->conversation) {
        give_up(window, -ENOMEM);
        return;
    }
    pane->conversation->reply_arena = &pane->arena;
    pane->conversation->reply = &pane->reply;
    queue_add(window->queue, pane->conversation);
    queue_send(window->queue);
}

static bool offer_holds(jitc_queue *queue, const struct wish *wish, const struct pane_offer *offer)
{
    if (offer->size == 0 || (uint64_t)offer->offset + offer->size > PANE_BYTES)
        return false;
    CLEANUP(directory_unrefp) struct directory *directory = NULL;
    if (compile_open_directory(queue, wish->prepared, &directory) < 0)
        return false;
    return offer->files.count == 0 ||
           (directory && file_list_stamps_hold(directory->fd, &offer->files));
}

/* Returns a bit for each offer that has become a result. */
static uint64_t take_offers(struct window *window, const struct pane *pane, uint64_t waited_us)
{
    const struct pane_offer *offers = pane->reply.offers.offers;
    const char *memory = window->memory + pane->get.pane * PANE_BYTES;
    uint64_t taken = 0;
    for (size_t i = 0; i < pane->reply.offers.count; i++) {
        const struct wish *wish = &pane->wishes[i];
        const struct get_message *get = &wish->prepared->get;
        if (offer_holds(window->queue, wish, &offers[i]) &&
            result_new(&window->slabs, &get->key, span_of_string(get->target ?: ""),
                       span_of(memory + offers[i].offset, offers[i].size), offers[i].compile_us,
                       wish->result) == 0) {
            result_set_hit(*wish->result, waited_us);
            taken |= UINT64_C(1) << i;
        }
    }
    return taken;
}

/* Waits until the daemon is done with @pane, which then keeps the wishes that it had no room for.
 */
static void collect_pane(struct window *window, struct pane *pane)
{
    CLEANUP(conversation_freep) struct conversation *conversation = MOVE(pane->conversation);
    if (!conversation)
        return;
    if (window->state == WINDOW_FAILED)
        queue_cancel(window->queue, conversation->id);
    queue_wait_for(window->queue, conversation);

    size_t reached = pane->reply.offers.count;
    if (conversation->code < 0 || conversation->reply_type != MESSAGE_OFFERS || reached == 0 ||
        reached > pane->count) {
        give_up(window, window->state == WINDOW_FAILED ? 0 : conversation->code);
    } else {
        struct taken_message taken = {
            pane->get.pane, take_offers(window, pane, now_us() - conversation->started_us)
        };
        /* It leaves with the next message, which spares the daemon a wake-up. */
        channel_queue(&window->queue->connection.channel, MESSAGE_TAKEN, 0, &taken);
        pane->count -= reached;
        memmove(pane->wishes, pane->wishes + reached, pane->count * sizeof(*pane->wishes));
    }
    arena_free(&pane->arena);
}

/* Sends the pane that is being filled, and goes on to the one that was sent longest ago. */
static void turn_pane(struct window *window)
{
    if (window->panes[window->turn].count > 0)
        send_pane(window, &window->panes[window->turn]);
    window->turn = (window->turn + 1) % WINDOW_PANES;
    collect_pane(window, &window->panes[window->turn]);
}

bool window_ask(struct window *window, const struct prepared *prepared, jitc_result **result)
{
    if (!window || window->state == WINDOW_FAILED)
        return true;
    struct pane *pane = &window->panes[window->turn];
    pane->wishes[pane->count++] = (struct wish){ prepared, result };
    if (pane->count == PANE_KEYS)
        turn_pane(window);
    return !window->is_cancelled;
}

static bool has_wishes(const struct window *window)
{
    for (size_t i = 0; i < WINDOW_PANES; i++)
        if (window->panes[i].count > 0)
            return true;
    return false;
}

bool window_finish(struct window *window)
{
    if (!window)
        return true;

    /* Fewer requests than fill a pane are not worth opening the window for. */
    while (window->state == WINDOW_OPEN && has_wishes(window))
        turn_pane(window);
    for (size_t i = 0; i < WINDOW_PANES; i++)
        collect_pane(window, &window->panes[i]);
    if (window->state != WINDOW_UNOPENED)
        queue_notify(window->queue, MESSAGE_CLOSE_WINDOW, 0, NULL);
    if (window->memory)
        munmap(window->memory, window->size);
    slabs_finish(&window->slabs);

    bool goes_on = !window->is_cancelled;
    free(window);
    return goes_on;
}
