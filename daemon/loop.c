#include "daemon/loop.h"

#include "proto/base/log.h"

#include <utlist.h>

static uv_prepare_t before_sleep;
static struct deferred *queue;

static void run_deferred(UNUSED uv_prepare_t *handle)
{
    while (queue) {
        struct deferred *deferred = queue;
        loop_cancel(deferred);
        deferred->run(deferred);
    }
}

void loop_init(void)
{
    uv_prepare_init(uv_default_loop(), &before_sleep);
    uv_prepare_start(&before_sleep, run_deferred);
    uv_unref((uv_handle_t *)&before_sleep);
}

void loop_defer(struct deferred *deferred)
{
    if (!deferred->pending)
        DL_APPEND(queue, deferred);
    deferred->pending = true;
}

void loop_cancel(struct deferred *deferred)
{
    if (deferred->pending)
        DL_DELETE(queue, deferred);
    deferred->pending = false;
}

static uint64_t milliseconds(uint64_t us)
{
    return (us + US_PER_MS - 1) / US_PER_MS;
}

void loop_start_timer(uv_timer_t *timer, uv_timer_cb callback, uint64_t after_us, uint64_t every_us)
{
    if (!timer->loop) {
        uv_timer_init(uv_default_loop(), timer);
        uv_unref((uv_handle_t *)timer);
    }
    uv_timer_start(timer, callback, milliseconds(after_us), milliseconds(every_us));
}

void loop_stop_timer(uv_timer_t *timer)
{
    if (timer->loop)
        uv_timer_stop(timer);
}

bool loop_timer_is_running(const uv_timer_t *timer)
{
    return uv_is_active((const uv_handle_t *)timer);
}

bool loop_run_once(void)
{
    /* The hook that runs these does not count as work, so the loop might never reach it. */
    run_deferred(NULL);
    return uv_run(uv_default_loop(), UV_RUN_ONCE) != 0 || queue;
}

void out_of_memory(void)
{
    log_error("out of memory");
    abort();
}

void *must_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        out_of_memory();
    return memory;
}
