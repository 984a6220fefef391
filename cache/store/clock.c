#include "cache/store/clock.h"

#include "cache/store/tables.h"

#include <sys/param.h>

struct store_clock store_clock_read(struct sql *sql)
{
    /* Each user's latest use is one step in an index. A damaged row must not move the clock. */
    struct store_clock clock = {
        .latest_use = (uint64_t)SQL_RUN(
            sql, "SELECT max((SELECT used_us FROM uses WHERE uses.uid = shares.uid"
                 " AND checksum IS " USE_CHECKSUM " ORDER BY used_us DESC LIMIT 1)) FROM shares"),
        .saved_lead = (uint64_t)SQL_RUN(sql, "SELECT value FROM notes WHERE name = 'clock lead'"
                                             " AND checksum = checksum(name, value)"),
    };
    clock.time_of_day = clock_us(CLOCK_REALTIME);
    if (clock.time_of_day < clock.latest_use)
        clock.lead = MAX(clock.saved_lead, clock.latest_use - clock.time_of_day);
    return clock;
}

uint64_t store_clock_tick(struct store_clock *clock, struct sql *sql)
{
    if (clock->lead != clock->saved_lead)
        SQL_RUN(sql, "REPLACE INTO notes VALUES ('clock lead', ?1, checksum('clock lead', ?1))",
                SQL_INT(clock->lead));
    clock->saved_lead = clock->lead;
    clock->latest_use = MAX(clock->latest_use + 1, clock->time_of_day + clock->lead);
    return clock->latest_use;
}

uint64_t store_clock_seconds(const struct store_clock *clock, uint64_t time)
{
    /* A time in the past may be from before there was a lead. If it is not, the entry looks younger
     * than it is, which is the safe side for a purge. */
    return (time > clock->time_of_day ? time - MIN(time, clock->lead) : time) / US_PER_S;
}
