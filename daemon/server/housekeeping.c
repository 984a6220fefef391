#include "daemon/server/housekeeping.h"

#include "daemon/client.h"
#include "daemon/config.h"
#include "daemon/disk.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/lease.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/lookup/hot_index.h"
#include "daemon/lookup/key_state.h"
#include "daemon/lookup/rebuild.h"
#include "daemon/systemd.h"

#include <malloc.h>

#define TICK_US (250 * US_PER_MS)
#define TICKS_PER_SAVE 4
#define QUIET_TICKS_TO_REST 8
#define EMPTY_AFTER_US (15 * 60 * US_PER_S)

/* An idle daemon stays at least this long, so that whoever started it has time to connect. */
#define SHORTEST_LIFE_US (2 * US_PER_S)

static uv_timer_t ticker;
static uv_timer_t emptier;
static uv_timer_t exit_timer;
static uv_timer_t watchdog;
static void (*exit_when_idle)(void);
static uint64_t started_us;
static unsigned quiet_ticks;
static bool running;

uint64_t housekeeping_uptime_us(void)
{
    return now_us() - started_us;
}

static void empty_shared_memory(UNUSED uv_timer_t *timer)
{
    hot_index_clear(UID_ALL);
    stats_flush();
}

static void give_back_memory(UNUSED struct disk_task *task)
{
    store_rest(the_store);
    malloc_trim(0);
}

static void task_free(struct disk_task *task)
{
    free(task);
}

/* A daemon at rest does not watch the toolchain, so it withdraws its promise from the hot indexes.
 * The next client then comes to the socket, which wakes it. */
static void rest(void)
{
    loop_stop_timer(&ticker);
    hot_index_vouch(false);
    hot_index_harvest();
    hot_index_rest();
    stats_flush();
    client_tend_all();

    struct disk_task *task = NEW(struct disk_task);
    *task = (struct disk_task){ .work = give_back_memory, .done = task_free };
    disk_write(task);
    loop_start_timer(&emptier, empty_shared_memory, EMPTY_AFTER_US, 0);
}

static void each_second(void)
{
    stats_flush();
    client_tend_all();
    if (disk_is_stuck())
        key_state_give_up_lookups();
}

static void tick(UNUSED uv_timer_t *timer)
{
    static unsigned ticks;

    toolchain_check();
    if (hot_index_harvest() || !jobs_are_idle() || !leases_are_idle())
        quiet_ticks = 0;
    if (++quiet_ticks > QUIET_TICKS_TO_REST && disk_is_idle())
        rest();
    else if (++ticks % TICKS_PER_SAVE == 0)
        each_second();
}

static void consider_exit(UNUSED uv_timer_t *timer)
{
    if (client_count() == 0 && !rebuild_is_pending() && !uploads_are_moving() &&
        housekeeping_uptime_us() > SHORTEST_LIFE_US)
        exit_when_idle();
}

void housekeeping_note_activity(void)
{
    if (!running)
        return;
    quiet_ticks = 0;
    if (!loop_timer_is_running(&ticker)) {
        loop_stop_timer(&emptier);
        loop_start_timer(&ticker, tick, 0, TICK_US);
    }
    if (config.idle_exit_us && client_count() == 0)
        loop_start_timer(&exit_timer, consider_exit, config.idle_exit_us, config.idle_exit_us);
    else
        loop_stop_timer(&exit_timer);
}

static void reassure_watchdog(UNUSED uv_timer_t *timer)
{
    systemd_notify("WATCHDOG=1");
}

void housekeeping_start(void (*on_idle_exit)(void))
{
    exit_when_idle = on_idle_exit;
    started_us = now_us();
    running = true;
    housekeeping_note_activity();

    uint64_t limit_us = systemd_watchdog_us();
    if (limit_us > 0)
        loop_start_timer(&watchdog, reassure_watchdog, limit_us / 3, limit_us / 3);
}

void housekeeping_stop(void)
{
    running = false;
    loop_stop_timer(&ticker);
    loop_stop_timer(&emptier);
    loop_stop_timer(&exit_timer);
}
