/* The fixed limits of a request. docs/administration.md lists them with the configurable ones. */
#pragma once

#include "proto/base/base.h"

#define LIMIT_SOURCE_BYTES (64 * MIB)   /* the source with its in-memory headers and objects */
#define LIMIT_OPTIONS_BYTES (1 * MIB)   /* the options with the other strings of a request */
#define LIMIT_LABEL_BYTES 128           /* a target, or the name of a driver or a counter */
#define LIMIT_REQUEST_ITEMS 65536       /* headers, objects, name expressions or constants */
#define LIMIT_INCLUDE_FILES 65536       /* paths that one compile looks up, found or not */
#define LIMIT_INCLUDE_BYTES (128 * MIB) /* the files that one compile reads, together */
#define LIMIT_RECORD_BYTES (128 * MIB)  /* a result or a blob */
#define LIMIT_FRAME_BYTES (384 * MIB)   /* room for an entry with all of the above */
#define LIMIT_VARIANTS 8                /* results kept for one key, each for other file contents */

/* jitc_compile() sends a source of up to this size with its GET, which costs a hit less than
 * another round trip costs a miss. */
#define BLOCKING_EAGER_BYTES (32 * KIB)
