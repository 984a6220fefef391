/* The files that a compile read, for a build system. */
#pragma once

#include "client/ctl/request.h"

/* The files named in @options, and then those of @lookups that were found, each once. The list ends
 * in NULL. */
const char *const *depfile_inputs(const struct request_options *options,
                                  const struct file_list *lookups);

/* Writes a rule for Make or Ninja to @path, which says that @target depends on @inputs. */
void depfile_write(const char *path, const char *target, const char *const *inputs);
