/* Keeps the audit module from stopping a program that would start without it.
 *
 * With any audit module, glibc fixes the size of static TLS before it has seen the program's
 * libraries. One that needs more than the small reserve, as jemalloc and ThreadSanitizer do, then
 * fails with "cannot allocate memory in static TLS block". */
#pragma once

#include "client/dropin/core/image.h"

/* Call it for the program, then for each library that is loaded with it. If they will not fit, it
 * starts the program again without this module; none of its code has run yet. */
void static_tls_check(const struct image *image);
