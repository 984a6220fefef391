/* An entry packed for another machine, in a bundle or a remote store: its encoding by entry_schema
 * as one zstd frame, without what means something only here (stamps, uid, ids and uses). */
#pragma once

#include "proto/format/entry.h"

/* Appends @entry to @out, with its inputs if it has them. Returns 0, -ENOMEM or -EFBIG. */
int parcel_pack(const struct entry *entry, struct buffer *out);

/* Unpacks @data, which is not trusted, wholly into @arena. The entry is a compiled one or a blob,
 * within the limits, with a sound record, and of ORIGIN_CLIENT. Returns 0, -EBADMSG or -ENOMEM. */
int parcel_unpack(struct span data, struct arena *arena, struct entry *ret_entry);
