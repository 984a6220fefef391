/* Leases on a store that has conditional writes, as struct backend describes them. */
#pragma once

#include "cache/remote/backend.h"

bool http_lease_holder(struct link *link, const char *name, uint64_t *ret_holder);
bool http_lease_claim(struct link *link, const char *name, uint64_t token, uint64_t *ret_holder);
bool http_lease_renew(struct link *link, const char *name, uint64_t token);
bool http_lease_release(struct link *link, const char *name, uint64_t token);
