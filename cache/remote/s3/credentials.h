/* The keys that sign requests to S3: found, kept and renewed. They come from the first of these
 * that has any: jitc's credentials file, the environment, and the profile's entry in AWS's
 * credentials file, its credential_process, and its entry in AWS's config file. No metadata service
 * is asked.
 *
 * Any thread may call. While a call waits for keys, its link's request counts as advancing. */
#pragma once

#include "cache/remote/backend.h"
#include "cache/remote/s3/profile.h"

/* Copies the keys, if there are any, into @arena. */
bool credentials_get(struct link *link, struct arena *arena, struct aws_keys *ret_keys);

/* Looks for keys again, since S3 has refused these. Returns whether there are others now. */
bool credentials_replace(struct link *link, const struct aws_keys *refused);
