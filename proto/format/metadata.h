/* The schemas of the metadata in jitc-types.h, and the names of its enums' values. */
#pragma once

#include "proto/format/schema.h"
#include "proto/jitc-types.h"

extern const struct schema program_schema;
extern const struct schema kernel_schema;
extern const struct schema arg_schema;

extern const char *const arg_kind_names[];
extern const char *const address_space_names[];
extern const char *const access_names[];
extern const char *const qualifier_names[];
extern const char *const stage_names[];
extern const char *const severity_names[];
