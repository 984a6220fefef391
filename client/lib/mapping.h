/* The client's view of the daemon's hot index. All zeros is no view. */
#pragma once

#include "client/lib/result.h"
#include "proto/format/hot_index.h"

/* Maps the two descriptors, which stay the caller's, into @hot. A failure leaves @hot empty. */
void mapping_open(struct hot *hot, int index_fd, int counters_fd);
void mapping_close(struct hot *hot);

/* Whether there is a view that its daemon still keeps up. */
bool mapping_is_alive(const struct hot *hot);

/* Returns the result for @key if stamps alone show that it holds in @directory, else NULL. */
jitc_result *mapping_find(const struct hot *hot, const struct digest *key, int directory);

/* Maps all of a file that the daemon shares, and keeps it out of core dumps. Returns NULL if it
 * cannot. */
void *mapping_of_file(int fd, int protection, size_t *ret_size);
