/* Where an s3:// remote is: by jitc's settings, or else as AWS's tools would work it out. Any
 * thread may call. */
#pragma once

#include "cache/remote/settings.h"
#include "proto/base/arena.h"

struct bucket {
    const char *url; /* with the remote's prefix */
    const char *region;
};

/* Returns NULL, or what is wrong. AWS's files are read once for the process. */
const char *bucket_locate(const struct remote_settings *settings, struct arena *arena,
                          struct bucket *ret_bucket);

/* Notes the @region that S3 has named in refusing a request to @bucket. Returns whether the next
 * will go elsewhere. */
bool bucket_move(const struct remote_settings *settings, const struct bucket *bucket,
                 const char *region);
