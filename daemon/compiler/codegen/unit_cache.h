/* The cache below the request: bytes that the daemon keeps for the worker, by a key. */
#pragma once

#include "daemon/compiler/codegen/unit.h"

bool unit_cache_is_on(const struct compilation *comp);

/* Fills in the data of those parts that are stored. */
void unit_cache_fetch(struct compilation *comp, struct part_list list);
void unit_cache_store(const struct compilation *comp, struct part_list list);

/* These make and read a part that holds compiled code and its log. Reading fails if it is empty. */
struct part part_of_code(struct compilation *comp, struct digest key, const struct buffer *code,
                         const struct buffer *log);
bool part_read_code(const struct part *part, struct buffer *code, struct buffer *log);

/* Gives each of @units its key, and its output and log if those are stored. */
void unit_cache_fetch_units(struct compilation *comp, struct unit *const *units, size_t count);

/* Stores those of @units that did not come from the cache. */
void unit_cache_store_units(struct compilation *comp, const struct unit *units, size_t count);
