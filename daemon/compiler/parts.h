/* The cache below the request: compiled units, which the daemon keeps by unit_key(). */
#pragma once

#include "daemon/compiler/unit.h"

/* Fills in the output and the log of those @units that are stored. Returns their keys, with data
 * for those. */
struct part_list parts_fetch(struct job *job, struct unit *units, size_t count);

/* Stores the units that @fetched had no data for. */
void parts_store(struct job *job, const struct unit *units, struct part_list fetched);
