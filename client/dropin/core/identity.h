/* What tells one build of a library from another: its build ID, or else its contents. */
#pragma once

#include "client/dropin/core/libraries.h"
#include "proto/base/digest.h"

/* Hashes the identity of the code that is loaded. Returns false if nothing proves what that is. */
bool library_identify(const struct library *library, struct hasher *hasher);

/* Hashes what library_identify() would if @path were loaded. */
bool library_identify_file(const char *path, struct hasher *hasher);
