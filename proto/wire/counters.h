/* The names of the counters in a status message. They are stored, so none may change.
 * docs/protocol.md says what each counts. */
#pragma once

#include <stdint.h>

#define COUNTER_HITS "hits"
#define COUNTER_MISSES "misses"
#define COUNTER_COMPILES "compiles"
#define COUNTER_REJECTED "rejected"
#define COUNTER_FAILURES "failures"
#define COUNTER_UNSTORED "unstored"
#define COUNTER_KERNELS_REUSED "kernels_reused"
#define COUNTER_COMPILE_US "compile_us"
#define COUNTER_SAVED_US "saved_us"
#define COUNTER_ENTRIES "entries"
#define COUNTER_BYTES "bytes"
#define COUNTER_REMOTE_WAITS "remote_waits"
#define COUNTER_REMOTE_WAIT_US "remote_wait_us"
#define COUNTER_READ_AHEAD "read_ahead"
#define COUNTER_READ_AHEAD_BYTES "read_ahead_bytes"
#define COUNTER_READ_AHEAD_USED "read_ahead_used"

/* These are prefixes, which a source or a reason follows. */
#define COUNTER_HIT "hit."
#define COUNTER_MISS "miss."
#define COUNTER_PASSED "passed."
#define COUNTER_UNUSED "unused."

/* Prometheus takes a counter that falls for a restart. So what is taken back from a counter is
 * counted apart, under this prefix and that counter's name. */
#define COUNTER_RETRACTED "retracted."

/* A histogram is a sum, and a counter for each bucket. A latency counts in the first that fits. */
#define LATENCY_BUCKETS 8

struct histogram {
    const char *sum;
    struct {
        const char *name;
        uint64_t limit_us;
    } buckets[LATENCY_BUCKETS];
};

extern const struct histogram hit_latency, miss_latency;
