/* An entry's stored files, answering a compiler's lookups in place of a file system. */
#pragma once

#include "proto/wire/messages.h"

struct recorded_files;

/* Borrows @list, which has contents. Returns NULL if @arena is out of memory. */
struct recorded_files *recorded_files_new(const struct file_list *list, struct arena *arena);

/* Fills in one file for each path of @lookup. A path that was not recorded is missing. */
int recorded_files_answer(const struct recorded_files *recorded,
                          const struct lookup_message *lookup, struct arena *arena,
                          struct file_list *ret_answer);
