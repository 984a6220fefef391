/* A request's encoding, limits and key. */
#pragma once

#include "proto/format/schema.h"
#include "proto/jitc-types.h"

/* The members that can change the result: all but the directory, the timeout and the priority. */
extern const struct schema request_schema;

extern const char *const language_names[];
extern const char *const output_names[];

/* Returns 0, or -EINVAL or JITC_ERROR_LIMIT with a constant text in *ret_problem. */
int request_check(const jitc_request *request, const char **ret_problem);

/* The size of the source, headers and objects together, of a request that has been checked. */
size_t request_bytes(const jitc_request *request);

/* The key leaves out the toolchain, which the client does not know. An entry names its own. */
struct digest request_key(const jitc_request *request);

/* The key of a driver's blob, which no request's key can equal. Only the driver called @scope
 * shares it, or all do if that is NULL. */
struct digest request_scoped_blob_key(const char *scope, struct span driver_key);

/* A directory that exists nowhere, for a source whose result is meant to serve in any. If the
 * source uses its own path, the compiler says so by looking up STAND_IN_IS_NAMED there. */
#define STAND_IN_DIRECTORY "/<directory>/"
#define STAND_IN_IS_NAMED "<named>"
