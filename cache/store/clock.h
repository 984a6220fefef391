/* The store's clock, by which uses are ordered and entries age.
 *
 * It is the time of day plus a lead. When the time of day falls behind the latest use, whichever of
 * the two was wrong, the lead grows so that the store's time goes on from that use. The lead is
 * dropped once the time of day has passed the latest use again. Times are in microseconds. */
#pragma once

#include "cache/store/sql.h"

struct store_clock {
    uint64_t time_of_day;
    uint64_t lead;
    uint64_t saved_lead;
    uint64_t latest_use;
};

/* Reads the clock for one transaction. */
struct store_clock store_clock_read(struct sql *sql);

/* Returns the time for a use, which is later than that of any other. @sql must be the writer. */
uint64_t store_clock_tick(struct store_clock *clock, struct sql *sql);

/* Converts a stored time to seconds since 1970, so that its age by the time of day is right. */
uint64_t store_clock_seconds(const struct store_clock *clock, uint64_t time);
