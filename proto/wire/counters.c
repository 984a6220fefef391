#include "proto/wire/counters.h"

#define BUCKET(name, limit_us) { name ".le_" #limit_us, limit_us }
#define HISTOGRAM(name)                                                                            \
    {                                                                                              \
        name ".sum_us",                                                                            \
        {                                                                                          \
            BUCKET(name, 100), BUCKET(name, 1000), BUCKET(name, 10000), BUCKET(name, 100000),      \
                BUCKET(name, 1000000), BUCKET(name, 10000000), BUCKET(name, 100000000),            \
            {                                                                                      \
                name ".le_inf", UINT64_MAX                                                         \
            }                                                                                      \
        }                                                                                          \
    }

const struct histogram hit_latency = HISTOGRAM("hit_latency");
const struct histogram miss_latency = HISTOGRAM("miss_latency");
