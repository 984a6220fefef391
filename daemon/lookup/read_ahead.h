/* Fetches the entries that one program is expected to ask for, in order, into the store.
 *
 * It keeps no more than remote-read-ahead bytes in front of the program, which is thus the most
 * that wrong guesses can cost. It stops at the remote's first failure. */
#pragma once

#include "daemon/lookup/key_list.h"

struct read_ahead;

struct read_ahead *read_ahead_new(struct user *user);

/* Fetches nothing more, and frees @ahead once what is under way has arrived. */
void read_ahead_end(struct read_ahead *ahead);

/* Adds the keys of @list that are new to @ahead. The program has @asked for some already. */
void read_ahead_add(struct read_ahead *ahead, key_list list, key_list asked);

/* Notes that the program has asked for @key, which was thus no wrong guess. */
void read_ahead_claim(struct read_ahead *ahead, const struct digest *key);

/* Notes a hit on @key. Returns whether it is the first on an entry that @ahead has fetched. */
bool read_ahead_use(struct read_ahead *ahead, const struct digest *key);
