/* The cache below the request: bytes that the daemon keeps for the worker, by a key. */
#pragma once

#include "daemon/compiler/codegen/unit.h"

bool parts_are_cached(const struct job *job);

/* Fills in the data of those parts that are stored. */
void parts_fetch(struct job *job, struct part_list list);
void parts_store(const struct job *job, struct part_list list);

/* A part that holds compiled code and what was said about it. Reading fails if it has no data. */
struct part part_of_code(struct job *job, struct digest key, const struct buffer *code,
                         const struct buffer *log);
bool part_read_code(const struct part *part, struct buffer *code, struct buffer *log);

/* Gives @units their keys, and those that are stored their output and log. */
void parts_fetch_units(struct job *job, struct unit *const *units, size_t count);

/* Stores those that were not. */
void parts_store_units(struct job *job, const struct unit *units, size_t count);
