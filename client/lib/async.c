/* The jitc_queue_*() calls, which submit without blocking and give a descriptor to poll. */
#include "client/lib/compile.h"
#include "client/lib/count.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>

/* A request this small goes out with its GET, so that a miss compiles while the caller is away. */
#define QUEUED_EAGER_BYTES (128 * KIB)

static int check_queue(const jitc_queue *queue)
{
    if (!queue)
        return error_plain(-EINVAL);
    if (queue->pid != getpid())
        return error_set(-ECHILD, "the queue belongs to the process that made it");
    return 0;
}

/* Makes the descriptor readable for what the queue now waits on. */
static void arm(jitc_queue *queue)
{
    if (queue->epoll_fd < 0)
        return;

    const struct channel *channel = &queue->connection.channel;
    struct epoll_event event = { .events = channel_unsent(channel) ? EPOLLIN | EPOLLOUT : EPOLLIN };
    if (queue->unfinished_count == 0)
        epoll_ctl(queue->epoll_fd, EPOLL_CTL_DEL, channel->fd, NULL);
    else if (epoll_ctl(queue->epoll_fd, EPOLL_CTL_MOD, channel->fd, &event) < 0)
        epoll_ctl(queue->epoll_fd, EPOLL_CTL_ADD, channel->fd, &event);

    uint64_t wakeup = queue->finished ? 1 : queue_next_wakeup(queue);
    struct itimerspec timer = { 0 };
    if (wakeup != NO_DEADLINE)
        timer.it_value =
            (struct timespec){ (time_t)(wakeup / US_PER_S), (long)(wakeup % US_PER_S * 1000) };
    timerfd_settime(queue->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL);
}

int jitc_queue_new(jitc_client *client, jitc_queue **ret_queue)
{
    if (!client || !ret_queue)
        return error_plain(-EINVAL);
    jitc_queue *queue = pool_borrow(client);
    if (!queue)
        return error_plain(-ENOMEM);
    queue->pid = getpid();
    *ret_queue = queue;
    return 0;
}

int jitc_queue_fd(jitc_queue *queue)
{
    int r = check_queue(queue);
    if (r < 0 || queue->epoll_fd >= 0)
        return r < 0 ? r : queue->epoll_fd;

    CLEANUP(closep) int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    CLEANUP(closep) int timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (epoll_fd < 0 || timer_fd < 0 ||
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, timer_fd, &(struct epoll_event){ .events = EPOLLIN }) <
            0)
        return error_plain(negative_errno());

    queue->epoll_fd = MOVE_FD(epoll_fd);
    queue->timer_fd = MOVE_FD(timer_fd);
    arm(queue);
    return queue->epoll_fd;
}

static int own_request(struct conversation *conversation)
{
    jitc_request copy;
    int r = schema_copy(&request_schema, &conversation->request, &conversation->arena, &copy);
    if (r < 0)
        return error_plain(r);
    conversation->request = copy;
    conversation->get.target = copy.target;
    conversation->eager = conversation->upload_bytes <= QUEUED_EAGER_BYTES;
    return 0;
}

int jitc_queue_submit(jitc_queue *queue, const jitc_request *request, void *context,
                      uint64_t *ret_id)
{
    struct prepared prepared;
    CLEANUP(conversation_freep) struct conversation *conversation = NULL;
    int r = check_queue(queue) ?: compile_prepare(request, &prepared);
    if (r == 0)
        r = compile_converse(queue, &prepared, &conversation);
    if (r == 0 && !conversation->done)
        r = own_request(conversation);
    if (r != 0)
        return r;

    conversation->context = context;
    queue_add(queue, MOVE(conversation));
    if (ret_id)
        *ret_id = queue->last_id;
    queue_send(queue);
    arm(queue);
    return 0;
}

int jitc_queue_cancel(jitc_queue *queue, uint64_t id)
{
    int r = check_queue(queue) ?: error_plain(queue_cancel(queue, id));
    if (r < 0)
        return r;
    queue_send(queue);
    arm(queue);
    return 0;
}

int jitc_queue_next(jitc_queue *queue, int timeout_ms, jitc_completion *ret_completion)
{
    if (!ret_completion)
        return error_plain(-EINVAL);
    int r = check_queue(queue);
    if (r < 0)
        return r;

    uint64_t deadline = timeout_ms < 0 ? NO_DEADLINE : now_us() + (uint64_t)timeout_ms * US_PER_MS;
    CLEANUP(conversation_freep) struct conversation *conversation = queue_take(queue, deadline);
    arm(queue);
    if (!conversation)
        return error_plain(queue->unfinished_count > 0 ? -EAGAIN : -ENOENT);

    *ret_completion = (jitc_completion){ .id = conversation->id, .context = conversation->context };
    ret_completion->code = conversation_outcome(conversation, &ret_completion->result);
    count_result(queue->client, ret_completion->result);
    return 0;
}
