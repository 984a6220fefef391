/* A profile's credential_process: a program that prints keys as JSON. */
#pragma once

#include "cache/remote/s3/profile.h"

/* Runs @command, which is split into words as a shell would, with nothing expanded. *ret_expiry is
 * 0 for keys that last. Returns NULL, or what is wrong, which quotes neither command nor output. */
const char *credential_process_run(const char *command, struct arena *arena,
                                   struct aws_keys *ret_keys, time_t *ret_expiry);
